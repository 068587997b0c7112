#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "predict/gpu_spec.hpp"

namespace wattune {

// A built-in description's name, or a TOML file.
GpuSpec load_gpu_spec(const std::string& name_or_path);
std::string gpu_spec_toml(const GpuSpec& gpu);

GpuSpec gpu_spec_from(const nlohmann::ordered_json& json, const std::string& where);
nlohmann::ordered_json gpu_spec_json(const GpuSpec& gpu);

}  // namespace wattune
