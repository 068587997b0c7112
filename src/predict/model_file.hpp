#pragma once

#include <optional>
#include <string>

#include "predict/gpu_spec.hpp"
#include "predict/learned/learned_model.hpp"

namespace wattune {

struct ModelFile {
  std::string device;
  std::optional<GpuSpec> gpu;
  LearnedModel model;
};

void write_model(const std::string& path, const ModelFile& file);
ModelFile read_model(const std::string& path);

}  // namespace wattune
