#pragma once

#include <string>

#include "device/vendor.hpp"

namespace wattune {

// The vendor of this machine's GPUs.
const Vendor& gpu_vendor();

// `wanted` lists GPUs by index or UUID, separated by commas, or is "all". When it is empty, the environment decides, as
// it does for a job.
Selection select_gpus(const std::string& wanted);

// The environment in which a job sees this GPU alone.
Variables variables_for(const Gpu& gpu);

}  // namespace wattune
