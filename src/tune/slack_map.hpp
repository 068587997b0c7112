#pragma once

#include <map>

#include "tune/window.hpp"

namespace wattune {

// In a setting, the core clock of the GPU that waits most. `core_mhz` is then that of the GPUs that never wait.
inline constexpr const char* kWaitingMhz = "waiting_core_mhz";
// Counters of a window at the default: the least and the mean of the GPUs' working shares.
inline constexpr const char* kLeastWorkingShare = "least_working_share";
inline constexpr const char* kMeanWorkingShare = "mean_working_share";

// Guesses for how much of each step each GPU works, and does not just wait for a slower one. A waiting GPU looks fully
// utilised, but draws little power and moves no data. It is only a guess, which the judge then tests.
class SlackMap {
 public:
  struct Signs {
    double power_w = 0, dram_activity = 0, memory_percent = 0;
  };

  // Only a baseline's windows count, and a new baseline starts the guess afresh.
  void see(Phase phase, const Measurement& run);
  // Of each sign, the most that one of these GPUs shows.
  Signs most() const;

  // By UUID, where `most` is that of the whole job.
  std::map<std::string, double> working_shares(const Signs& most) const;

  // The clock for a GPU with this share, under a setting that may name a waiting clock.
  static double clock_for(const Setting& setting, double share, double least_share);

 private:
  std::map<std::string, Signs> sums_;
  double windows_ = 0;
  bool is_in_baseline_ = false;
};

}  // namespace wattune
