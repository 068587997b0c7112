#include "tune/search/improvement.hpp"

#include <algorithm>
#include <limits>

namespace wattune {
namespace {

// Keeps quotients finite at a setting that is known exactly, and lets one that is just on the limit pass.
constexpr double kTiny = 1e-7;

// The mean and deviation of `value`, given that it is below a bound that lies `z` deviations up.
Normal truncated(Normal value, double z, double chance) {
  if (z > 5) return value;
  const double hazard = normal_density(z) / chance;
  return {value.mean - value.deviation * hazard,
          value.deviation * std::sqrt(std::max(0.0, 1 - z * hazard - hazard * hazard))};
}

double expected_shortfall(Normal value, double bound) {
  const double z = (bound - value.mean) / value.deviation;
  return z < -6 ? 0 : value.deviation * (z * normal_cdf(z) + normal_density(z));
}

}  // namespace

Promise promise_of(std::span<const Outcome> outcomes, const Goal& goal, double margin, double cost_to_beat) {
  // Every objective is a product of powers of time and power.
  const double time_exponent = std::log2(goal.cost(2, 2)), power_exponent = std::log2(goal.cost(1, 2));
  const double limit = goal.max_slowdown ? std::log1p(*goal.max_slowdown) - margin + 10 * kTiny
                                         : std::numeric_limits<double>::infinity();
  const double log_cost_to_beat = std::log(cost_to_beat);

  Promise promise;
  for (const Outcome& outcome : outcomes) {
    const double z = (limit - outcome.time.mean) / (outcome.time.deviation + kTiny);
    if (z < -5) continue;
    const double allowed = normal_cdf(z);
    const Normal time = truncated(outcome.time, z, allowed);
    const double from_time = time_exponent * time.deviation, from_power = power_exponent * outcome.power.deviation;
    const Normal log_cost{time_exponent * time.mean + power_exponent * outcome.power.mean,
                          std::sqrt(from_time * from_time + from_power * from_power) + kTiny};
    promise.chance_allowed += outcome.probability * allowed;
    promise.improvement -=
        outcome.probability * allowed * cost_to_beat * std::expm1(-expected_shortfall(log_cost, log_cost_to_beat));
  }
  return promise;
}

}  // namespace wattune
