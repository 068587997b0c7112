#pragma once

#include "live/timeline.hpp"

namespace wattune {

// Adds up one job's record, over any number of stretches of tuning.
class WatchTally {
 public:
  // The record has what is known at the start.
  explicit WatchTally(WatchRecord record) : record_(std::move(record)) {}

  // The glance counts from the start of the run.
  void add(const Glance& glance, std::optional<double> memory_utilization = std::nullopt);
  // The same where its energy has jumped, which then shows in no point of the timeline.
  void catch_up(const Glance& glance);
  // Of the stretch of tuning that is going on.
  void update(const DriverStatus& status);
  void end_stretch();

  // `why_untuned` is the reason for which the job is only measured, if it is.
  WatchRecord record(const std::string& why_untuned = "") const;

 private:
  WatchRecord record_;
  Timeline timeline_;
  Glance last_;
  std::optional<DriverStatus> status_;
  bool has_tuned_ = false, is_saving_known_ = true;
  bool counts_time_ = true;  // a server's slowdown is in its latencies instead
  Estimate earlier_saved_j_, earlier_extra_s_;
  double working_j_ = 0, memory_j_ = 0;  // the second is weighted by the memory's utilisation
};

}  // namespace wattune
