#pragma once

#include "device/amd/boards.hpp"
#include "device/device.hpp"

namespace wattune::amd {

Gpu open_gpu(const Board& board, const std::string& sysfs, unsigned index);

}  // namespace wattune::amd
