#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/gpu.hpp"
#include "os/spawn.hpp"

namespace wattune {

struct Selection {
  std::vector<Gpu> gpus;
  Variables variables;  // what gives the workload exactly these GPUs
  std::string why_none;

  // Throws the reason when there is no GPU.
  const Selection& required() const;
};

// `wanted` lists nvidia-smi indices, UUIDs or CUDA's numbers as cuda:N, separated by commas. When it is empty,
// CUDA_VISIBLE_DEVICES decides.
Selection select_gpus(const std::string& wanted);

std::vector<std::string> uuids_of(const std::vector<Gpu>& gpus);

// "NVIDIA H100", or "NVIDIA A100 + NVIDIA H100" for a mix; "none" without GPUs.
std::string model_of(const std::vector<Gpu>& gpus);

// The model with the count where there are several: "4 x NVIDIA H100".
std::string device_name_of(const std::vector<Gpu>& gpus);

}  // namespace wattune
