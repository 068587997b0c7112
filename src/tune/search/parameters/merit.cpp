#include "tune/search/parameters/merit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// A trial that is 1% over the slowdown limit counts as this many percent dearer.
constexpr double kOvertimePenalty = 3;

}  // namespace

std::optional<TrialCost> trial_cost(const Goal& goal, const Measurement& measurement) {
  if (!measurement.ok() || !measurement.time_s) return std::nullopt;
  if (goal.objective != Objective::time && !measurement.energy_j) return std::nullopt;
  const TrialCost trial{*measurement.time_s, goal.cost(measurement)};
  if (!(trial.time_s > 0 && trial.cost > 0 && std::isfinite(trial.time_s + trial.cost))) return std::nullopt;
  return trial;
}

std::vector<double> shares_of_best(const Goal& goal, const std::vector<std::optional<TrialCost>>& trials,
                                   std::optional<double> default_time_s) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  double fastest_s = kNone;
  for (const auto& trial : trials) {
    if (trial) fastest_s = std::min(fastest_s, trial->time_s);
  }
  const double base_s = default_time_s.value_or(fastest_s);
  const auto allowed = [&](const TrialCost& trial) { return goal.allows(trial.time_s / base_s - 1); };
  double least = kNone;
  for (const auto& trial : trials) {
    if (trial && allowed(*trial)) least = std::min(least, trial->cost);
  }
  std::vector<double> shares;
  for (const auto& trial : trials) {
    double share = trial ? std::min(1.0, least / trial->cost) : 0;
    if (trial && !allowed(*trial))
      share *= std::pow(base_s * (1 + *goal.max_slowdown) / trial->time_s, kOvertimePenalty);
    shares.push_back(share);
  }
  return shares;
}

std::vector<double> standard_scores(std::vector<double> values) {
  if (values.size() < 2) return std::vector<double>(values.size());
  const double centre = mean(values), spread = std::max(stddev(values), 1e-9);
  for (double& value : values) value = (value - centre) / spread;
  return values;
}

std::vector<double> merits_of(const std::vector<double>& shares) {
  std::vector<double> sorted = shares, merits;
  std::ranges::sort(sorted);
  for (const double share : shares) {
    const double as_good = sorted.end() - std::ranges::lower_bound(sorted, share);
    merits.push_back(-std::log(as_good + 1));
  }
  return standard_scores(std::move(merits));
}

}  // namespace wattune
