#include "tune/level_watch.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// Only the latest runs set the level, so that slow drift is not a shift.
constexpr std::size_t kLevelRuns = 3;
constexpr std::size_t kRecentRuns = 10;
constexpr std::ptrdiff_t kMostRecentOutliers = 2;

template <class T>
void push_keeping(std::deque<T>& values, T value, std::size_t most) {
  values.push_back(value);
  if (values.size() > most) values.pop_front();
}

double level_of(const std::deque<double>& values) { return median({values.begin(), values.end()}); }

}  // namespace

LevelWatch::Finding LevelWatch::see(const Setting& setting, double time_s, double threshold, double slowest_s) {
  const auto level_s = this->time_s(setting);
  Finding finding{.time_shift = std::log(level_s ? time_s / *level_s : std::max(1.0, time_s / slowest_s))};
  const int side = finding.time_shift > threshold ? 1 : finding.time_shift < -threshold ? -1 : 0;
  streak_ = side * streak_ > 0 ? streak_ + side : side;
  finding.in_a_row = std::abs(streak_);
  finding.is_common = std::ranges::count(recent_outliers_, true) >= kMostRecentOutliers;
  push_keeping(recent_outliers_, finding.in_a_row == 1, kRecentRuns);
  return finding;
}

void LevelWatch::believe(const Setting& setting, double time_s) {
  push_keeping(log_times_[setting], std::log(time_s), kLevelRuns);
}

std::optional<double> LevelWatch::time_s(const Setting& setting) const {
  const auto level = log_times_.find(setting);
  return level == log_times_.end() ? std::nullopt : std::optional(std::exp(level_of(level->second)));
}

}  // namespace wattune
