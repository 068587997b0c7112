#include "base/gpu_name.hpp"

#include <cctype>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace wattune {
namespace {

struct GpuName {
  std::string model, series, form_factor, memory_gb;
};

// Runs of letters and runs of digits. A known word is also cut from the front of a run, as in "teslav100".
std::vector<std::string> gpu_name_tokens(std::string_view name) {
  const auto kind = [](unsigned char c) { return std::isdigit(c) != 0 ? 1 : std::isalpha(c) != 0 || c > 127 ? 2 : 0; };
  std::vector<std::string> tokens;
  int previous = 0;
  for (const char c : lowercase(name)) {
    if (kind(c) != 0 && kind(c) != previous) tokens.emplace_back();
    previous = kind(c);
    if (previous == 0) continue;
    std::string& token = tokens.back() += c;
    if (token == "nvidia" || token == "geforce" || token == "tesla" || token == "quadro") {
      tokens.pop_back();
      previous = 0;
    } else if (token == "gtx" || token == "rtx" || token == "gb") {
      previous = 0;
    }
  }
  return tokens;
}

GpuName parse_gpu_name(std::string_view text) {
  const std::vector<std::string> tokens = gpu_name_tokens(text);
  const auto token = [&](std::size_t i) { return i < tokens.size() ? std::string_view(tokens[i]) : ""; };
  const auto is_generation = [&](std::size_t i) {
    return token(i).size() == 1 && parse_number(token(i)) && token(i + 1) != "gb";
  };
  GpuName name;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (token(i) == "gtx" || token(i) == "rtx") {
      name.series = token(i);
    } else if (token(i + 1) == "gb" && parse_number(token(i)) && !name.model.empty()) {
      name.memory_gb = token(i++);
    } else if (token(i) == "pcie" || token(i) == "nvl" || token(i) == "sxm") {
      name.form_factor = token(i);
      if (is_generation(i + 1)) ++i;
    } else if (token(i) == "hbm") {
      if (name.form_factor.empty()) name.form_factor = "sxm";  // the driver calls the SXM H100 "H100 80GB HBM3"
      if (is_generation(i + 1)) ++i;
      if (token(i + 1) == "e") ++i;
    } else {
      name.model += token(i);
    }
  }
  return name;
}

}  // namespace

bool same_gpu_model(std::string_view a, std::string_view b) {
  const GpuName first = parse_gpu_name(a), second = parse_gpu_name(b);
  const auto agree = [&](std::string GpuName::*part) {
    return (first.*part).empty() || (second.*part).empty() || first.*part == second.*part;
  };
  return !first.model.empty() && first.model == second.model && agree(&GpuName::series) &&
         agree(&GpuName::form_factor) && agree(&GpuName::memory_gb);
}

}  // namespace wattune
