#pragma once

#include <span>

#include "base/goal.hpp"
#include "tune/prior/posterior.hpp"

namespace wattune {

// What a setting promises. Costs are relative to the default's.
struct Promise {
  double chance_allowed = 0;  // that it keeps the slowdown limit
  double improvement = 0;     // the expected fall in cost, counting 0 where it breaks the limit
};

// `margin` is taken off the logarithm of the goal's limit.
Promise promise_of(std::span<const Outcome> outcomes, const Goal& goal, double margin, double cost_to_beat);

}  // namespace wattune
