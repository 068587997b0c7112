// What a GPU shows of itself, in terms that fit every vendor.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/sensor_timing.hpp"

namespace wattune {

struct Sensors {
  bool has_counter = false;
  bool has_power = false;
  // A second, sharper power reading. Like the counter it is read sparingly, since reading it can cost the counter
  // energy.
  bool has_instant_power = false;
  SensorTiming timing;           // of the sharpest power reading
  double plain_window_s = 0;     // how long the plain power reading averages, where that is longer
  double counter_period_s = 0;   // about how often the counter moves
  double utilization_lag_s = 0;  // the most by which utilisation trails the work
  bool calibrated = false;       // or else the timing is that usual for its architecture

  SensorTiming plain_timing() const {
    return plain_window_s > 0 ? SensorTiming{timing.period_s, plain_window_s, timing.lag_s} : timing;
  }
};

// Which sensors a poll reads. Only the plain power reading is known to be harmless.
struct Reads {
  bool power = false;
  bool instant = false;  // the plain reading stands in where there is no sharper one
  bool counter = false;
};

struct PowerPoll {
  double t_s = 0;  // no reading is newer than this
  std::optional<double> power_w;
  std::optional<double> instant_w;
  std::optional<double> counter_j;
  bool lost = false;
};

inline constexpr const char* kThermalReason = "thermal";
// The card boosts as high as its voltage allows. That is how it runs when nothing else holds it down.
inline constexpr const char* kPowerCapReason = "power_cap";
inline constexpr const char* kReliabilityReason = "reliability";

struct GpuState {
  std::optional<double> utilization;  // a fraction
  std::optional<double> memory_utilization;
  std::optional<unsigned> core_mhz;
  std::optional<unsigned> mem_mhz;
  std::optional<double> temperature_c;
  // What holds the clock below its setting, such as power or heat.
  std::vector<std::string> throttle_reasons;
  // The driver says that nothing runs at this moment. Unlike the utilisation, this does not lag.
  bool idle = false;

  // Opening a context, or driving a display, stays below this.
  static constexpr double kWorkingUtilization = 0.1;

  bool is_working() const { return !idle && utilization >= kWorkingUtilization; }
  bool is_resting() const { return idle || utilization == 0.0; }
};

struct GpuProcess {
  int pid = 0;
  // It draws, as a desktop or a browser does, whether or not it also computes.
  bool graphics = false;
};

}  // namespace wattune
