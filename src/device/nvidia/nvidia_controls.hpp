// The only code that writes to an NVIDIA GPU.
#pragma once

#include "device/nvidia/nvidia_device.hpp"

namespace wattune::nvidia {

std::unique_ptr<Controls> controls_of(const Board& board);

}  // namespace wattune::nvidia
