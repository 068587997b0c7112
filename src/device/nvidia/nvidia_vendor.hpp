#pragma once

#include "device/vendor.hpp"

namespace wattune::nvidia {

// Finds GPUs through NVML, and numbers them as CUDA does.
const Vendor& vendor();

}  // namespace wattune::nvidia
