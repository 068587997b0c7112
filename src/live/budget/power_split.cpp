#include "live/budget/power_split.hpp"

#include <algorithm>
#include <numeric>

namespace wattune {
namespace {

// The least number from 0 to 1 that is enough, to within far less than a microwatt of any budget.
double least_that(const std::function<bool(double)>& is_enough) {
  double low = 0, high = is_enough(0) ? 0 : 1;
  while (high - low > 1e-12) (is_enough((low + high) / 2) ? high : low) = (low + high) / 2;
  return high;
}

double sum_of(const std::vector<double>& watts) { return std::accumulate(watts.begin(), watts.end(), 0.0); }

}  // namespace

PowerSplit split_power(double budget_w, const std::vector<Demand>& demands) {
  const auto shares_by = [&](const auto& share_of) {
    std::vector<double> shares;
    for (std::size_t i = 0; i < demands.size(); ++i)
      shares.push_back(std::clamp(share_of(i), demands[i].lowest_w, demands[i].found_w));
    return shares;
  };
  const auto needs_at = [&](double loss) {
    return shares_by([&](std::size_t i) { return loss < 1 ? demands[i].watts_for(loss) : 0; });
  };
  const double loss = least_that([&](double one) { return sum_of(needs_at(one)) <= budget_w; });
  std::vector<double> shares = needs_at(loss);
  for (int turn = 0; turn <= std::ranges::max(demands, {}, &Demand::turn).turn; ++turn) {
    const auto without = [&](double part) {
      return shares_by(
          [&](std::size_t i) { return shares[i] + (demands[i].turn == turn ? (1 - part) * budget_w : 0); });
    };
    shares = without(least_that([&](double part) { return sum_of(without(part)) <= budget_w; }));
  }
  return {shares, loss};
}

double worst_loss_with(const std::vector<double>& shares_w, const std::vector<Demand>& demands) {
  return least_that([&](double loss) {
    // A share has been rounded down to whole watts.
    return std::ranges::equal(demands, shares_w,
                              [&](const Demand& one, double share_w) { return one.watts_for(loss) < share_w + 1; });
  });
}

}  // namespace wattune
