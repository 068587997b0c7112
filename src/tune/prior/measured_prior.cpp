#include "tune/prior/measured_prior.hpp"

#include <algorithm>
#include <cmath>

#include "tune/prior/physical_prior.hpp"
#include "tune/prior/residual.hpp"

namespace wattune {
namespace {

constexpr std::size_t kCurvesTried = 128, kCurvesKept = 4;
constexpr Texture kMeasuredTime{0.02, 0.008}, kMeasuredPower{0.05, 0.012};
constexpr double kObservationVariance = 0.01 * 0.01;
// The workload may never have run at this grid's default, so its level there is left open.
constexpr double kOpenLevelVariance = 1;

// Evenly spaced quantiles of the weights, with each one's share.
std::vector<std::pair<std::size_t, double>> likely_curves(std::vector<double> log_weights) {
  const double likeliest = std::ranges::max(log_weights);
  double total = 0;
  for (double& weight : log_weights) total += weight = std::exp(weight - likeliest);
  std::vector<std::pair<std::size_t, double>> kept;
  double position = 0.5;
  for (std::size_t i = 0; i < log_weights.size(); ++i) {
    const double next = position + log_weights[i] / total * kCurvesKept;
    if (const double hits = std::floor(next) - std::floor(position); hits > 0) kept.emplace_back(i, hits / kCurvesKept);
    position = next;
  }
  return kept;
}

std::vector<float> bent_through(const Residual& residual, std::span<const float> curve, std::size_t points) {
  std::vector<float> bent(points);
  for (std::size_t point = 0; point < points; ++point) {
    bent[point] = static_cast<float>(residual.predict(curve, point).mean);
  }
  return bent;
}

}  // namespace

std::vector<Curve> curves_through(std::span<const Observation> observations, const Grid& grid,
                                  std::span<const Curve> physical, double host_share, std::uint64_t seed) {
  // `joint` is the grid, followed by the observed points that it lacks. `extra` is those and the default.
  Grid joint = grid, extra{{grid.points[grid.default_index]}};
  Samples times{.default_variance = kOpenLevelVariance}, powers = times;
  for (const auto& [point, log_time, log_power] : observations) {
    const auto index = static_cast<std::size_t>(std::ranges::find(joint.points, point) - joint.points.begin());
    if (index == joint.points.size()) {
      joint.points.push_back(point);
      extra.points.push_back(point);
    }
    times.list.push_back({index, log_time, kObservationVariance});
    if (log_power) powers.list.push_back({index, *log_power, kObservationVariance});
  }
  const Residual time(joint, kMeasuredTime, times), power(joint, kMeasuredPower, powers);

  // The same seed draws the same jobs, so these continue the physical curves beyond the grid.
  const std::vector<Curve> beyond =
      draw_physical_curves(extra, host_share, std::min(kCurvesTried, physical.size()), seed);
  Curve whole;
  const auto join = [&](std::size_t i) {
    whole = physical[i];
    whole.log_time.insert(whole.log_time.end(), beyond[i].log_time.begin() + 1, beyond[i].log_time.end());
    whole.log_power.insert(whole.log_power.end(), beyond[i].log_power.begin() + 1, beyond[i].log_power.end());
  };
  std::vector<double> log_weights;
  for (std::size_t i = 0; i < beyond.size(); ++i) {
    join(i);
    log_weights.push_back(time.log_likelihood(whole.log_time) + power.log_likelihood(whole.log_power));
  }
  std::vector<Curve> curves;
  for (const auto& [i, weight] : likely_curves(std::move(log_weights))) {
    join(i);
    curves.push_back({bent_through(time, whole.log_time, grid.points.size()),
                      bent_through(power, whole.log_power, grid.points.size()), weight});
  }
  return curves;
}

}  // namespace wattune
