#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/power_recording.hpp"

namespace wattune {

struct SensorUpdates {
  std::vector<PowerSample> readings;  // one for each update that a poll saw, at the time of the update
  double period_s = 0;
  double time_error_s = 0;  // how far an update may be from its time
  bool clock_found = false;
};

// Fits the sensor's clock to the moments at which the reading changed, which also shows the updates that changed
// nothing. Where no clock shows, the period is the expected one. Needs two samples at different times.
SensorUpdates find_updates(std::span<const PowerSample> samples, std::optional<double> expected_period_s);

}  // namespace wattune
