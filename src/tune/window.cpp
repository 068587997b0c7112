#include "tune/window.hpp"

#include <algorithm>

namespace wattune {

std::optional<double> clock_bound(const Setting& setting, const Setting& as_found) {
  double bound = 0;
  for (const auto& [name, value] : setting) {
    const auto found = as_found.find(name);
    if (found == as_found.end()) return std::nullopt;
    if (found->second == value) continue;
    if ((name != kCoreMhz && name != kMemMhz) || value > found->second) return std::nullopt;
    bound = std::max(bound, std::get<double>(found->second) / std::get<double>(value) - 1);
  }
  return bound;
}

}  // namespace wattune
