#pragma once

#include <string>
#include <vector>

#include "base/measurement.hpp"
#include "control/hold.hpp"

namespace wattune {

struct KnobChoice {
  Setting default_setting;  // what the GPUs reach when left alone
  std::vector<Setting> candidates;
};

// Lets go of the GPUs that the job did not keep busy in its first run, and takes them out of that run. Then gives the
// settings to choose from, none above what was reached. Without `wanted` knobs it takes the clocks, or the power limit
// where they cannot be set. Throws if no GPU was busy, or if one seems to be under a clock lock.
KnobChoice choose_gpus_and_knobs(GpuHold& hold, Measurement& first_run, const std::vector<std::string>& wanted);

}  // namespace wattune
