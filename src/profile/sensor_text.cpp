#include "profile/sensor_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace wattune {

std::string timing_text(const SensorTiming& timing) {
  return fmt::format("every {:.3g} ms, {} {:.4g} ms", timing.period_s * 1e3,
                     timing.lag_s > 0 ? "lagging by" : "averaged over",
                     std::round(std::max(timing.lag_s, timing.window_s) * 1e4) / 10);
}

std::string sensors_text(const Sensors& sensors) {
  std::vector<std::string> parts;
  if (sensors.has_counter) parts.emplace_back("energy counter");
  if (sensors.has_power) {
    parts.push_back("power " + timing_text(sensors.timing) + (sensors.calibrated ? " (calibrated)" : ""));
  }
  return parts.empty() ? "none" : join(parts, "; ");
}

}  // namespace wattune
