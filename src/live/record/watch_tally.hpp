#pragma once

#include "live/gpu_sense.hpp"
#include "live/record/evidence.hpp"
#include "live/record/timeline.hpp"

namespace wattune {

// Keeps one job's record up to date.
class WatchTally {
 public:
  // The record has what is known at the start.
  explicit WatchTally(WatchRecord record) : record_(std::move(record)) {}

  // The time and the energy count from the start of the run. A jump in the energy shows in no point of the timeline.
  void add(double t_s, std::span<const GpuSignals> gpus, double drawn_j, bool has_jumped = false);
  // Follows each window.
  void update(const LiveTuner& tuner, const CounterNames& names);

  void set_goal(const Goal& goal) { record_.goal = goal; }

  const std::vector<EvidenceNote>& evidence() const { return evidence_; }
  bool is_empty() const { return drawn_j_ == 0; }
  bool has_left_default() const { return has_left_default_; }
  // `why_untuned` is the reason for which the job is only measured, if it is.
  WatchRecord record(const std::string& why_untuned = "", bool with_timeline = true) const;

 private:
  void add_rations(std::span<const GpuSignals> gpus, double seconds);

  double rationed_s_ = 0;
  WatchRecord record_;
  Timeline timeline_;
  std::vector<EvidenceNote> evidence_;
  std::optional<double> speed_;  // of the latest work, against the default's
  bool has_left_default_ = false;
  double drawn_j_ = 0, working_j_ = 0, memory_j_ = 0;  // the last is weighted by the memory's utilisation
};

}  // namespace wattune
