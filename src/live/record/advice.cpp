#include "live/record/advice.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace wattune {
namespace {

// The logarithm of the best saving within a limit is close to a straight line in the memory's utilisation.
// benchmarks/advice.py fits these to Ali et al.'s recordings of 17 programs on an A100.
struct AdviceLine {
  double limit, intercept, slope, reach;
};
constexpr std::array<AdviceLine, 5> kAdviceLines{{{0.02, -3.61, 1.88, 0.91},
                                                  {0.05, -2.65, 1.18, 0.42},
                                                  {0.1, -2.19, 0.83, 0.31},
                                                  {0.2, -1.85, 0.54, 0.30},
                                                  {0.4, -1.79, 0.47, 0.32}}};

}  // namespace

std::optional<Estimate> likely_saving(double memory_utilization, const Goal& goal) {
  const double limit = std::min(goal.max_slowdown.value_or(1), kAdviceLines.back().limit);
  if (goal.objective != Objective::energy || goal.host_power_w > 0 || limit < kAdviceLines.front().limit)
    return std::nullopt;
  const auto* above = std::lower_bound(kAdviceLines.begin() + 1, kAdviceLines.end(), limit,
                                       [](const AdviceLine& line, double value) { return line.limit < value; });
  const AdviceLine& below = *(above - 1);
  const double share = std::log(limit / below.limit) / std::log(above->limit / below.limit);
  const auto between = [&](double AdviceLine::*part) { return std::lerp(below.*part, above->*part, share); };
  const double middle = between(&AdviceLine::intercept) + between(&AdviceLine::slope) * memory_utilization;
  return Estimate{std::exp(middle), std::exp(middle - between(&AdviceLine::reach)),
                  std::exp(middle + between(&AdviceLine::reach))};
}

}  // namespace wattune
