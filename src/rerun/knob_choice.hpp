#pragma once

#include <string>
#include <vector>

#include "base/goal.hpp"
#include "control/hold.hpp"

namespace wattune {

struct KnobChoice {
  Setting default_setting;  // what the GPUs reach when left alone
  std::vector<Setting> candidates;
};

// Takes the GPUs that are not the job's out of a run.
void narrow_run_to(const std::vector<Gpu>& gpus, Measurement& run);

// The knobs on which to look for a lock before choosing. Throws if the run contradicts what --found says.
std::vector<std::string> knobs_to_survey(GpuHold& hold, const Measurement& as_found,
                                         const std::vector<std::string>& wanted);

// The settings to choose from, none above what the GPUs reached in this run. Without `wanted` knobs it takes the
// clocks, or the power limit where they cannot be set. The survey must have ended.
KnobChoice choose_knobs(GpuHold& hold, const Measurement& as_found, const std::vector<std::string>& wanted,
                        const Goal& goal);

}  // namespace wattune
