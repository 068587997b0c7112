#pragma once

#include "base/power_recording.hpp"

namespace wattune {

// The samples and runs that are numbers, in order and within each other's reach, timed from the first sample.
// Throws bad_input if that leaves no run.
PowerRecording usable_part(const PowerRecording& recording);

}  // namespace wattune
