#include "logs/log_energy.hpp"

#include <algorithm>
#include <utility>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr std::size_t kSamplesForInterval = 200;
constexpr double kLongGapIntervals = 10, kShortestLongGapS = 1;
constexpr double kDaylightSavingS = 3600;

}  // namespace

void Oddity::add(double seconds, double at_s) {
  ++count;
  total_s += seconds;
  if (std::abs(seconds) <= std::abs(largest_s)) return;
  largest_s = seconds;
  largest_at_s = at_s;
}

void LogIntegral::add(PowerSample sample) {
  if (interval_s_) return integrate(sample);
  first_.push_back(sample);
  if (first_.size() == kSamplesForInterval) settle_interval();
}

LogEnergy LogIntegral::finish() {
  if (!interval_s_) settle_interval();
  return result_;
}

void LogIntegral::settle_interval() {
  std::vector<double> intervals;
  for (std::size_t i = 1; i < first_.size(); ++i) {
    if (first_[i].t_s > first_[i - 1].t_s) intervals.push_back(first_[i].t_s - first_[i - 1].t_s);
  }
  interval_s_ = intervals.empty() ? 0 : median(intervals);
  for (const PowerSample& sample : first_) integrate(sample);
}

void LogIntegral::integrate(PowerSample sample) {
  const auto before = std::exchange(last_, sample);
  if (sample.t_s >= from_s_ && sample.t_s <= to_s_) {
    ++result_.samples;
    result_.peak_w = std::max(result_.peak_w, sample.power_w);
  }
  if (!before) return;
  const double interval_s = interval_s_.value();
  double step_s = sample.t_s - before->t_s;
  const bool is_long = step_s > std::max(kLongGapIntervals * interval_s, kShortestLongGapS);
  // A clock that was put forward looks like a gap, unless it is by just an hour.
  const bool stepped = step_s < 0 || (is_long && std::abs(step_s - kDaylightSavingS - interval_s) < interval_s + 0.5);
  if (stepped) step_s = interval_s;
  const double start_s = std::max(sample.t_s - step_s, from_s_), end_s = std::min(sample.t_s, to_s_);
  if (end_s < start_s) return;
  if (stepped) result_.clock_steps.add(sample.t_s - before->t_s - interval_s, before->t_s);
  if (is_long && !stepped) result_.long_gaps.add(end_s - start_s, before->t_s);
  if (end_s == start_s) return;
  const auto power_at = [&](double t_s) {
    return std::lerp(sample.power_w, before->power_w, (sample.t_s - t_s) / step_s);
  };
  result_.duration_s += end_s - start_s;
  result_.energy_j += (end_s - start_s) * (power_at(start_s) + power_at(end_s)) / 2;
  result_.peak_w = std::max({result_.peak_w, power_at(start_s), power_at(end_s)});
}

}  // namespace wattune
