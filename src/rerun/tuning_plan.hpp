#pragma once

#include <cstdint>
#include <optional>

#include "base/goal.hpp"
#include "tune/prior/prior.hpp"
#include "tune/search/parameter_search.hpp"

namespace wattune {

struct TuningPlan {
  Goal goal;
  std::optional<std::size_t> budget;
  std::uint64_t seed = 0;
  std::optional<double> max_time_s;
  bool cut_short = false;
  PriorSources prior;

  // For program parameters, where the usual goal may not apply.
  Strategy strategy = Strategy::guided;
  bool objective_is_given = false, limit_is_given = false;

  std::size_t knob_budget() const { return budget.value_or(6); }
};

}  // namespace wattune
