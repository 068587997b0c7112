#include "tune/search/knob_grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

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

KnobScale::KnobScale(std::span<const Setting> offered)
    : core_mhz_(highest(offered, kCoreMhz)),
      mem_mhz_(highest(offered, kMemMhz)),
      power_limit_w_(highest(offered, kPowerLimitW)) {}

double KnobScale::top(std::string_view name) const {
  return name == kCoreMhz ? core_mhz_ : name == kMemMhz ? mem_mhz_ : name == kPowerLimitW ? power_limit_w_ : 0;
}

OperatingPoint KnobScale::point(const Setting& setting, std::optional<double> default_power_w) const {
  OperatingPoint point;
  if (core_mhz_ > 0) point.core = number_in(setting, kCoreMhz).value_or(core_mhz_) / core_mhz_;
  if (mem_mhz_ > 0) point.memory = number_in(setting, kMemMhz).value_or(mem_mhz_) / mem_mhz_;
  if (power_limit_w_ > 0) {
    point.cap =
        number_in(setting, kPowerLimitW).value_or(power_limit_w_) / default_power_w.value_or(0.8 * power_limit_w_);
  }
  return point;
}

std::optional<double> power_per_gpu(const Measurement& run) {
  const double seconds = run.wall_s > 0 ? *run.wall_s : run.time_s.value_or(0);
  const double power_w = run.energy_j.value_or(0) / seconds / std::max<double>(1, run.gpus.size());
  return std::isfinite(power_w) && power_w > 0 ? std::optional(power_w) : std::nullopt;
}

Grid knob_grid(std::span<const Setting> settings, std::size_t default_index, std::optional<double> default_power_w) {
  const KnobScale scale(settings);
  Grid grid{.default_index = default_index};
  for (const Setting& setting : settings) grid.points.push_back(scale.point(setting, default_power_w));
  return grid;
}

}  // namespace wattune
