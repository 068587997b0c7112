#pragma once

#include <nlohmann/json_fwd.hpp>

#include "defaults/defaults.hpp"

namespace wattune {

std::string defaults_text(const std::vector<KernelDefaults>& kernels);
nlohmann::ordered_json defaults_json(const std::vector<KernelDefaults>& kernels, Rule rule);

// A self-contained C++17 header with the settings and their lookup.
std::string defaults_header(const std::vector<KernelDefaults>& kernels);

}  // namespace wattune
