#include "profile/update_equations.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// Half the interquartile range, which the first rise from idle does not enter.
double swing_during_runs(std::span<const PowerSample> updates, const RunLayout& layout) {
  std::vector<double> watts;
  for (const PowerSample& update : updates)
    if (update.t_s > layout.runs.front().start_s && update.t_s < layout.runs.back().end_s)
      watts.push_back(update.power_w);
  return watts.empty() ? 0 : (quantile(watts, 0.75) - quantile(watts, 0.25)) / 2;
}

}  // namespace

double UpdateEquations::squared_residuals(const Eigen::VectorXd& levels_w) const {
  return std::max(0.0, squares - 2 * moments.dot(levels_w) + levels_w.dot(gram.lazyProduct(levels_w)));
}

double update_weight(std::span<const double> shares, PowerLevels levels) {
  constexpr double kShareThatHalves = 0.03;
  return 1 / (1 + std::pow(shares[levels.set_aside()] / kShareThatHalves, 2));
}

UpdateEquations gather_equations(std::span<const PowerSample> updates, const RunLayout& layout, PowerLevels levels,
                                 SensorResponse response) {
  const int size = levels.count();
  UpdateEquations equations{levels, Eigen::MatrixXd::Zero(size, size), Eigen::VectorXd::Zero(size)};
  for_each_update(updates, layout, levels, response, [&](double power_w, std::span<const double> shares) {
    const Eigen::Map<const Eigen::VectorXd> row(shares.data(), size);
    const double weight = update_weight(shares, levels);
    for (int i = 0; i < size; ++i)
      if (row[i] != 0) equations.gram.col(i).tail(size - i) += weight * row[i] * row.tail(size - i);
    equations.moments += weight * power_w * row;
    equations.squares += weight * power_w * power_w;
    equations.count += 1;
    equations.mean_w += power_w / updates.size();
    equations.scale_w += std::abs(power_w) / updates.size();
  });
  for (int i = 0; i < size; ++i)
    for (int j = 0; j < i; ++j) equations.gram(j, i) = equations.gram(i, j);
  equations.scale_w = std::max(equations.scale_w, 1e-3);
  equations.swing_w = swing_during_runs(updates, layout);
  return equations;
}

double drift_inflation(std::span<const PowerSample> updates, const RunLayout& layout, PowerLevels levels,
                       SensorResponse response, const Eigen::VectorXd& levels_w) {
  std::array<double, 8> batches{};
  double squares = 0;
  std::size_t index = 0;
  for_each_update(updates, layout, levels, response, [&](double power_w, std::span<const double> shares) {
    const double residual = std::sqrt(update_weight(shares, levels)) *
                            (power_w - std::inner_product(shares.begin(), shares.end(), levels_w.data(), 0.0));
    batches[index++ * batches.size() / updates.size()] += residual;
    squares += residual * residual;
  });
  const double batch_squares = std::inner_product(batches.begin(), batches.end(), batches.begin(), 0.0);
  return batch_squares > squares ? batch_squares / squares : 1;
}

}  // namespace wattune
