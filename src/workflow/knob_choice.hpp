#pragma once

#include <string>
#include <vector>

#include "core/measurement.hpp"
#include "device/hold.hpp"

namespace wattune {

struct KnobChoice {
  Setting default_setting;  // what the GPUs reach when left alone
  std::vector<Setting> candidates;
};

// Those of `gpus` that the job kept busy in this run. Throws if there is none.
std::vector<Gpu> busy_gpus(const std::vector<Gpu>& gpus, const Measurement& run);

// The settings to choose from, none above what the held GPUs reached in `first_run`. Without `wanted` knobs it takes
// the clocks, or the power limit where they cannot be set.
KnobChoice choose_knobs(GpuHold& hold, const Measurement& first_run, const std::vector<std::string>& wanted);

}  // namespace wattune
