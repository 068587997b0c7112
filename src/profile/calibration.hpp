#pragma once

#include <cstdint>

#include "base/power_recording.hpp"
#include "base/sensor_timing.hpp"

namespace wattune {

struct Pulse {
  double rest_s = 0, load_s = 0;
};

// Rests and loads that show any sensor's timing in about this long.
std::vector<Pulse> calibration_pulses(double duration_s, std::uint64_t seed);

struct SensorFit {
  SensorTiming timing;
  double idle_w = 0, load_w = 0;
  double misfit = 0;  // the updates' root-mean-square distance from the fit, over the step in power
};

// Each run is a stretch of one steady load. Throws work_failed, with the cause, if the timing cannot be told.
SensorFit fit_sensor(const PowerRecording& recording);

}  // namespace wattune
