#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "base/power_recording.hpp"

namespace wattune {

// How often something odd happened in a log, and the largest case.
struct Oddity {
  std::size_t count = 0;
  double total_s = 0, largest_s = 0, largest_at_s = 0;

  void add(double seconds, double at_s);
};

struct LogEnergy {
  std::size_t samples = 0;
  double duration_s = 0, energy_j = 0, peak_w = 0;
  Oddity long_gaps, clock_steps;
};

// One GPU's energy by the trapezoid rule, in constant memory.
class LogIntegral {
 public:
  // Only what lies between these times counts.
  LogIntegral(double from_s, double to_s) : from_s_(from_s), to_s_(to_s) {}

  void add(PowerSample sample);
  LogEnergy finish();

 private:
  void settle_interval();
  void integrate(PowerSample sample);

  double from_s_, to_s_;
  std::vector<PowerSample> first_;  // held until they have shown the usual interval
  std::optional<double> interval_s_;
  std::optional<PowerSample> last_;
  LogEnergy result_;
};

}  // namespace wattune
