#pragma once

#include <string>

#include "device/all_vendors.hpp"

namespace wattune {

// `wanted` lists GPUs by index or UUID, separated by commas, or is "all". When it is empty, the environment decides, as
// it does for a job.
Selection select_gpus(const std::string& wanted);

// The environment in which a job sees this GPU alone.
Variables variables_for(const Gpu& gpu);

}  // namespace wattune
