#pragma once

#include <optional>

#include "base/power_profile.hpp"
#include "base/power_recording.hpp"

namespace wattune {

// What is known of the sensor beforehand. The period is always fitted; this one only guides the fit.
struct SensorBelief {
  std::optional<double> period_s;
  std::optional<double> window_s, lag_s;  // with neither, the data has to tell
};

// Solves for the power within one run that explains the sensor's updates over many. Leaves the names to the caller.
// Between the runs, and for two seconds around them, the GPU must be left idle. Throws bad_input if the samples do not
// cover the runs.
PowerProfile reconstruct_profile(const PowerRecording& recording, const SensorBelief& belief);

}  // namespace wattune
