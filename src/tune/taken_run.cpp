#include "tune/taken_run.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {

std::optional<double> clock_bound(const Setting& setting, const Setting& as_found) {
  double bound = 0;
  for (const auto& [name, value] : setting) {
    const auto found = as_found.find(name);
    if (found == as_found.end()) return std::nullopt;
    if (found->second == value) continue;
    if ((found->first != kCoreMhz && name != kMemMhz) || value > found->second) return std::nullopt;
    bound = std::max(bound, std::get<double>(found->second) / std::get<double>(value) - 1);
  }
  return bound;
}

double worst_slowdown_at(const Setting& setting, const Setting& as_found) {
  if (const auto bound = clock_bound(setting, as_found)) return *bound;
  // A power limit has no proven bound. Once the voltage has stopped falling, the clock falls about twice as fast as it.
  const auto watts = number_in(setting, kPowerLimitW), found_w = number_in(as_found, kPowerLimitW);
  Setting clocks = setting;
  clocks.erase(kPowerLimitW);
  return std::max(clock_bound(clocks, as_found).value_or(0), watts && found_w ? std::pow(*found_w / *watts, 2) - 1 : 0);
}

}  // namespace wattune
