#pragma once

#include <deque>
#include <map>
#include <set>

#include "base/measurement.hpp"
#include "meter/integrated_energy.hpp"
#include "meter/signature_blocks.hpp"

namespace wattune {

// Sums up what a GPU was doing over a span, in constant memory. Utilisation lags by up to a second, so it only confirms
// work; the driver's idle flag and the power say when that work began.
class Activity {
 public:
  // `rest_w` is the power just before the span, if the GPU was at rest then. The first sample may be of work already.
  Activity(const Sensors& sensors, double start_s, std::optional<double> rest_w)
      : sensors_(sensors), start_s_(start_s), blocks_(sensors), rest_w_(rest_w) {}

  void add(double t_s, const GpuState& state, std::optional<double> power_w);

  // The reading has its energy already, if that is known.
  void fill(GpuReading& reading, const Edges& edges);

 private:
  struct Sample {
    double t_s;
    GpuState state;
    std::optional<double> power_w;
  };

  struct Tally {
    std::size_t samples = 0;
    std::map<unsigned, std::size_t> core_mhz;
    std::map<unsigned, std::size_t> mem_mhz;
    std::set<std::string> throttle_reasons;
  };

  struct Mean {
    double sum = 0, count = 0;
  };

  void add_utilization(double t_s, const GpuState& state);
  void count(const Sample& sample, bool busy);
  void count_unconfirmed(bool work_is_confirmed);

  Sensors sensors_;
  double start_s_;
  SignatureBlocks blocks_;
  WorkSignature signature_;
  // Not flagged idle, but not yet shown as work by the utilisation.
  std::deque<Sample> unconfirmed_;
  bool unconfirmed_follow_idle_ = true;
  std::optional<double> rest_w_;  // at the last sample that was no work

  Tally busy_, idle_;
  double last_counted_s_ = start_s_;
  bool last_was_busy_ = false;
  std::optional<double> work_start_s_, work_end_s_;
  Mean lead_in_w_;

  std::optional<std::pair<std::optional<double>, std::optional<double>>> stale_utilization_;
  bool utilization_is_fresh_ = false;
  std::map<std::string, Mean> utilizations_;
  std::optional<double> peak_temperature_c_;
};

}  // namespace wattune
