#include "search/knob_grid.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace wattune {
namespace {

// 0 when no setting has the knob.
double highest(std::span<const Setting> settings, const char* knob) {
  double top = 0;
  for (const Setting& setting : settings) {
    const auto value = number_in(setting, knob);
    if (value && *value <= 0) throw bad_input("{} must be above 0 in the setting {}", knob, to_text(setting));
    top = std::max(top, value.value_or(0));
  }
  return top;
}

}  // namespace

Grid knob_grid(std::span<const Setting> settings, std::size_t default_index, std::optional<double> default_power_w) {
  const double top_core = highest(settings, kCoreMhz), top_memory = highest(settings, kMemMhz);
  const double top_limit = highest(settings, kPowerLimitW);
  Grid grid{.default_index = default_index};
  for (const Setting& setting : settings) {
    OperatingPoint& point = grid.points.emplace_back();
    if (const auto core = number_in(setting, kCoreMhz)) point.core = *core / top_core;
    if (const auto memory = number_in(setting, kMemMhz)) point.memory = *memory / top_memory;
    if (top_limit > 0) {
      point.cap = number_in(setting, kPowerLimitW).value_or(top_limit) / default_power_w.value_or(0.8 * top_limit);
    }
  }
  return grid;
}

}  // namespace wattune
