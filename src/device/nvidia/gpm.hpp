// GPU Performance Monitoring: how much of each unit was in use, on Hopper and later. It needs no privileges.
#pragma once

#include "device/device.hpp"
#include "device/nvidia/nvml.hpp"

namespace wattune::nvidia {

// Null on a GPU without it.
std::unique_ptr<UnitActivity> watch_with_gpm(nvml::Device device);

}  // namespace wattune::nvidia
