#include "tune/level_watch.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// Only the latest windows set the level, so that slow drift is not a shift.
constexpr std::size_t kLevelWindows = 3;
constexpr double kShiftedMemory = 0.1;
constexpr std::size_t kRecentWindows = 10;
constexpr std::ptrdiff_t kMostRecentOutliers = 2;

template <class T>
void push_keeping(std::deque<T>& values, T value, std::size_t most) {
  values.push_back(value);
  if (values.size() > most) values.pop_front();
}

double level_of(const std::deque<double>& values) { return median({values.begin(), values.end()}); }

int side_of(double shift, double threshold) { return shift > threshold ? 1 : shift < -threshold ? -1 : 0; }

}  // namespace

LevelWatch::Finding LevelWatch::see(const Setting& setting, const Figures& figures, const Thresholds& thresholds,
                                    double slowest_s) {
  Finding finding;
  int side = 0;
  if (const auto level = levels_.find(setting); level != levels_.end()) {
    finding.time_shift = std::log(figures.time_s) - level_of(level->second.log_times);
    side = side_of(finding.time_shift, thresholds.time);
    if (side == 0 && thresholds.power && figures.energy_j && !level->second.log_powers.empty())
      side =
          side_of(std::log(*figures.energy_j / figures.time_s) - level_of(level->second.log_powers), *thresholds.power);
    if (side == 0 && thresholds.power && figures.memory_utilization && !level->second.memory_utilizations.empty()) {
      const auto [least, most] = std::ranges::minmax(level->second.memory_utilizations);
      side = side_of(*figures.memory_utilization - (least + most) / 2, std::max(kShiftedMemory, 2 * (most - least)));
    }
  } else {
    finding.time_shift = std::log(std::max(1.0, figures.time_s / slowest_s));
    side = side_of(finding.time_shift, thresholds.time);
  }
  streak_ = side * streak_ > 0 ? streak_ + side : side;
  finding.in_a_row = std::abs(streak_);
  finding.is_common = std::ranges::count(recent_outliers_, true) >= kMostRecentOutliers;
  push_keeping(recent_outliers_, finding.in_a_row == 1, kRecentWindows);
  return finding;
}

void LevelWatch::believe(const Setting& setting, const Figures& figures) {
  Level& level = levels_[setting];
  push_keeping(level.log_times, std::log(figures.time_s), kLevelWindows);
  if (figures.energy_j) push_keeping(level.log_powers, std::log(*figures.energy_j / figures.time_s), kLevelWindows);
  if (figures.memory_utilization) push_keeping(level.memory_utilizations, *figures.memory_utilization, kLevelWindows);
}

std::optional<double> LevelWatch::time_s(const Setting& setting) const {
  const auto level = levels_.find(setting);
  return level == levels_.end() ? std::nullopt : std::optional(std::exp(level_of(level->second.log_times)));
}

}  // namespace wattune
