#include "tune/search/other_workloads.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr std::size_t kMostObservations = 16;
// The physical curves end at the highest clocks on offer.
constexpr double kHighestRatio = 1.05;

bool above_zero(std::optional<double> value) { return value && std::isfinite(*value) && *value > 0; }

bool sets_tuned_knobs(const Setting& setting, const KnobScale& scale) {
  bool any = false;
  for (const auto& [name, value] : setting) {
    if (scale.top(name) == 0) continue;
    if (!std::holds_alternative<double>(value) || !above_zero(std::get<double>(value))) return false;
    any = true;
  }
  return any;
}

bool differ_only_in_tuned_knobs(const Setting& a, const Setting& b, const KnobScale& scale) {
  const auto covers = [&](const Setting& one, const Setting& other) {
    return std::ranges::all_of(one, [&](const auto& entry) {
      return scale.top(entry.first) > 0 || (other.contains(entry.first) && other.at(entry.first) == entry.second);
    });
  };
  return covers(a, b) && covers(b, a);
}

double squared_distance(const OperatingPoint& a, const OperatingPoint& b) {
  const double core = a.core - b.core, memory = a.memory - b.memory, cap = a.cap == b.cap ? 0 : (a.cap - b.cap) / 2;
  return core * core + memory * memory + cap * cap;
}

// Keeps the first, then always the one farthest from those kept. Slowness counts against a setting, as few limits
// allow it.
std::vector<Observation> spread_out(const std::vector<Observation>& all) {
  if (all.size() <= kMostObservations) return all;
  std::vector<Observation> kept{all.front()};
  std::vector<double> interest, room(all.size(), std::numeric_limits<double>::infinity());
  for (const Observation& one : all) interest.push_back(std::exp(-6 * std::max(0.0, one.log_time)));
  while (kept.size() < kMostObservations) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      room[i] = std::min(room[i], squared_distance(all[i].point, kept.back().point) * interest[i]);
    }
    kept.push_back(all[std::ranges::max_element(room) - room.begin()]);
  }
  return kept;
}

}  // namespace

std::vector<Observation> observations_in(const Recording& recording, const KnobScale& scale,
                                         const OperatingPoint& default_point, double host_share) {
  // From the highest setting down, so that the power limit and any knob that is not tuned are taken at their highest.
  std::vector<const Measurement*> rows;
  double nearest = std::numeric_limits<double>::infinity();
  for (auto entry = recording.rows.rbegin(); entry != recording.rows.rend(); ++entry) {
    const Measurement& row = entry->second;
    if (!row.ok() || !above_zero(row.time_s) || !sets_tuned_knobs(row.setting, scale)) continue;
    const OperatingPoint point = scale.point(row.setting, std::nullopt);
    if (std::max(point.core, point.memory) > kHighestRatio) continue;
    rows.push_back(&row);
    const double distance = squared_distance({point.core, point.memory}, {default_point.core, default_point.memory});
    if (distance < nearest) nearest = distance, std::swap(rows.front(), rows.back());
  }
  if (rows.empty()) return {};

  const Measurement& base = *rows.front();
  const std::optional<double> base_power_w = power_per_gpu(base);
  std::vector<Observation> all;
  for (const Measurement* row : rows) {
    if (!differ_only_in_tuned_knobs(row->setting, base.setting, scale)) continue;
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
