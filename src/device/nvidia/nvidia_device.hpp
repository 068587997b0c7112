#pragma once

#include "device/device.hpp"
#include "device/nvidia/nvml.hpp"

namespace wattune::nvidia {

struct Board {
  nvml::Device handle = nullptr;
  unsigned architecture = 0;
  std::string uuid, label;
};

Knobs knobs_of(const Board& board);

Gpu open_gpu(nvml::Device handle, unsigned index);

}  // namespace wattune::nvidia
