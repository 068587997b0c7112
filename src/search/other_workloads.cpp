#include "search/other_workloads.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr std::size_t kMostObservations = 20;
// The physical curves end at the highest clocks on offer.
constexpr double kHighestRatio = 1.05;

bool above_zero(std::optional<double> value) { return value && std::isfinite(*value) && *value > 0; }

bool is_on_scale(const Measurement& row, const KnobScale& scale) {
  bool names_a_knob = false;
  for (const char* knob : kKnobs) {
    if (scale.top(knob) == 0 || !row.setting.contains(knob)) continue;
    if (!above_zero(number_in(row.setting, knob))) return false;
    names_a_knob = true;
  }
  const OperatingPoint point = scale.point(row.setting, std::nullopt);
  return names_a_knob && row.ok() && above_zero(row.time_s) && std::max(point.core, point.memory) <= kHighestRatio;
}

Setting untuned_part(Setting setting, const KnobScale& scale) {
  std::erase_if(setting, [&](const auto& entry) { return scale.top(entry.first) > 0; });
  return setting;
}

double distance_between(const OperatingPoint& a, const OperatingPoint& b) {
  return std::hypot(a.core - b.core, a.memory - b.memory, a.cap == b.cap ? 0 : (a.cap - b.cap) / 2);
}

// Keeps the first, then always the one farthest from those kept. Slowness counts against a setting, as few limits
// allow it.
std::vector<Observation> spread_out(const std::vector<Observation>& all) {
  if (all.size() <= kMostObservations) return all;
  std::vector<Observation> kept{all.front()};
  std::vector<double> room(all.size(), std::numeric_limits<double>::infinity());
  while (kept.size() < kMostObservations) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const double distance = distance_between(all[i].point, kept.back().point);
      room[i] = std::min(room[i], distance * std::exp(-3 * std::max(0.0, all[i].log_time)));
    }
    kept.push_back(all[std::ranges::max_element(room) - room.begin()]);
  }
  return kept;
}

}  // namespace

std::vector<Observation> observations_in(const Recording& recording, const KnobScale& scale,
                                         const OperatingPoint& default_point, double host_share) {
  // From the highest setting down, so that a knob that is not tuned is taken at its highest.
  std::vector<const Measurement*> rows;
  for (auto row = recording.rows.rbegin(); row != recording.rows.rend(); ++row) {
    if (is_on_scale(row->second, scale)) rows.push_back(&row->second);
  }
  if (rows.empty()) return {};
  std::iter_swap(rows.begin(), std::ranges::min_element(rows, {}, [&](const Measurement* row) {
                   const OperatingPoint point = scale.point(row->setting, std::nullopt);
                   return distance_between({point.core, point.memory}, {default_point.core, default_point.memory}) -
                          (std::isinf(point.cap) ? 0 : point.cap);
                 }));

  const Measurement& base = *rows.front();
  const Setting held = untuned_part(base.setting, scale);
  const std::optional<double> base_power_w = power_per_gpu(base);
  std::vector<Observation> all;
  for (const Measurement* row : rows) {
    if (untuned_part(row->setting, scale) != held) continue;
    const double log_time = std::log(*row->time_s) - std::log(*base.time_s);
    all.push_back({scale.point(row->setting, base_power_w), log_time});
    if (above_zero(row->energy_j) && above_zero(base.energy_j)) {
      const double power = *row->energy_j / *base.energy_j / std::exp(log_time);
      if (above_zero(power)) all.back().log_power = std::log(std::lerp(power, 1.0, host_share));
    }
  }
  return spread_out(all);
}

}  // namespace wattune
