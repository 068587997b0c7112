#pragma once

#include <cstdint>
#include <optional>

#include "core/goal.hpp"
#include "workflow/prior.hpp"

namespace wattune {

struct TuningPlan {
  Goal goal;
  std::size_t budget = 6;
  std::uint64_t seed = 0;
  std::optional<double> max_time_s;
  bool cut_short = false;
  PriorSources prior;
};

}  // namespace wattune
