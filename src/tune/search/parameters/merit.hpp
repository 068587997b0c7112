#pragma once

#include <optional>
#include <vector>

#include "base/goal.hpp"

namespace wattune {

struct TrialCost {
  double time_s = 0;
  double cost = 0;
};

// Empty for a run that failed, or lacks what the goal needs.
std::optional<TrialCost> trial_cost(const Goal& goal, const Measurement& measurement);

// Each trial's share of the best allowed trial's performance: 1 for that one, less for any that breaks the slowdown
// limit, and 0 for a failure. Without the default's time, the limit is against the fastest.
std::vector<double> shares_of_best(const Goal& goal, const std::vector<std::optional<TrialCost>>& trials,
                                   std::optional<double> default_time_s);

// Shifted and scaled to mean 0 and deviation 1.
std::vector<double> standard_scores(std::vector<double> values);

// Standard scores that fall with the logarithm of a share's rank, so that the order of the best trials counts most,
// whether they differ by percents or by factors.
std::vector<double> merits_of(const std::vector<double>& shares);

}  // namespace wattune
