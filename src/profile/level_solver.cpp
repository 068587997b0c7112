#include "profile/level_solver.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// All as shares of the power's scale.
constexpr double kLeastNoise = 0.002, kFirstNoise = 0.02;
constexpr double kRunSpread = 10, kIdleSpread = 0.5, kPartSpread = 0.5;
constexpr double kUsualVariation = 1.5, kUsualTailStep = 0.02;

constexpr double kResponseError = 0.15;  // of the readings' swing
constexpr double kEdgePreference = 1.5;  // at 1, plain total variation, a ramp would cost as little as an edge
constexpr int kReweightings = 20;

// Step i is from level i to the next. The drop at the run's end is free.
bool is_penalised(int step, PowerLevels levels) { return step != levels.bins - 1; }

// Only there to keep a level that no update saw finite, and its error large.
double loose_precision(int level, const UpdateEquations& equations) {
  return std::pow((level == equations.levels.idle() ? kIdleSpread : kRunSpread) * equations.scale_w, -2);
}

// No real sensor blurs exactly as modelled. Fitting closer than that error turns it into ripples.
double least_noise_w(const UpdateEquations& equations) {
  return std::max(kLeastNoise * equations.scale_w, kResponseError * equations.swing_w);
}

MatrixXd inverse_of(const Eigen::LLT<MatrixXd>& factors) {
  return factors.solve(MatrixXd::Identity(factors.rows(), factors.rows()));
}

struct PenalisedFit {
  Eigen::LLT<MatrixXd> factors;
  VectorXd levels_w;
  double penalty = 0;
};

PenalisedFit solve_penalised(const UpdateEquations& equations, double noise_w, const VectorXd& step_precisions) {
  MatrixXd precision = equations.gram / (noise_w * noise_w);
  VectorXd pull = equations.moments / (noise_w * noise_w);
  for (int i = 0; i < pull.size(); ++i) {
    precision(i, i) += loose_precision(i, equations);
    pull[i] += loose_precision(i, equations) * equations.mean_w;
  }
  for (int i = 0; i < step_precisions.size(); ++i) {
    precision(i, i) += step_precisions[i], precision(i + 1, i + 1) += step_precisions[i];
    precision(i, i + 1) -= step_precisions[i], precision(i + 1, i) -= step_precisions[i];
  }
  PenalisedFit fit{Eigen::LLT<MatrixXd>(precision)};
  fit.levels_w = fit.factors.solve(pull);
  for (int i = 0; i < step_precisions.size(); ++i)
    fit.penalty += step_precisions[i] * std::pow(fit.levels_w[i + 1] - fit.levels_w[i], 2);
  return fit;
}

VectorXd smooth_step_precisions(const UpdateEquations& equations) {
  const PowerLevels levels = equations.levels;
  VectorXd precisions = VectorXd::Constant(levels.idle(), std::pow(2 * kUsualTailStep * equations.scale_w, -2));
  precisions.head(levels.bins).setConstant(levels.bins * std::pow(kUsualVariation * equations.scale_w, -2));
  precisions[levels.bins - 1] = 0;
  return precisions;
}

// Total variation as a weighted sum of squares: the larger a step is expected to be, the less it weighs.
VectorXd reweighted_step_precisions(const LevelFit& fit, const UpdateEquations& equations) {
  const PowerLevels levels = equations.levels;
  VectorXd sizes_w(levels.idle());
  for (int i = 0; i < sizes_w.size(); ++i) {
    const double variance = fit.covariance(i, i) + fit.covariance(i + 1, i + 1) - 2 * fit.covariance(i, i + 1);
    sizes_w[i] = std::sqrt(std::pow(fit.levels_w[i + 1] - fit.levels_w[i], 2) + std::max(variance, 0.0)) +
                 1e-5 * equations.scale_w;
  }
  const double usual_step_w = (sizes_w.head(levels.bins - 1).sum() + equations.scale_w) / (2 * levels.bins);
  VectorXd precisions = VectorXd::Zero(sizes_w.size());
  for (int i = 0; i < sizes_w.size(); ++i)
    if (is_penalised(i, levels)) {
      const double usual_w = i < levels.bins ? usual_step_w : kUsualTailStep * equations.scale_w;
      precisions[i] = std::pow(sizes_w[i] / usual_w, -kEdgePreference) / (usual_w * usual_w);
    }
  return precisions;
}

}  // namespace

double LevelFit::deviation(const VectorXd& weights) const {
  const auto size = weights.size();
  return std::sqrt(std::max(0.0, weights.dot(covariance.topLeftCorner(size, size).lazyProduct(weights))));
}

LevelFit solve_levels(const UpdateEquations& equations) {
  LevelFit fit{.noise_w = kFirstNoise * equations.scale_w};
  VectorXd step_precisions = smooth_step_precisions(equations);
  for (int round = 0; round < kReweightings; ++round) {
    const PenalisedFit solved = solve_penalised(equations, fit.noise_w, step_precisions);
    fit.levels_w = solved.levels_w;
    fit.covariance = inverse_of(solved.factors);
    const double fitted_freedom = fit.covariance.cwiseProduct(equations.gram).sum() / (fit.noise_w * fit.noise_w);
    // One made-up residual keeps a handful of updates from claiming that there is no noise.
    const double variance = (equations.squared_residuals(fit.levels_w) + std::pow(kFirstNoise * equations.scale_w, 2)) /
                            std::max(equations.count - fitted_freedom, 1.0);
    fit.noise_w = std::max(std::sqrt(variance), least_noise_w(equations));
    step_precisions = reweighted_step_precisions(fit, equations);
  }
  return fit;
}

double smooth_fit_cost(const UpdateEquations& equations) {
  const VectorXd step_precisions = smooth_step_precisions(equations);
  double noise_w = kFirstNoise * equations.scale_w;
  PenalisedFit fit;
  for (int round = 0; round < 3; ++round) {
    if (round > 0)
      noise_w =
          std::hypot(std::sqrt(equations.squared_residuals(fit.levels_w) / equations.count), least_noise_w(equations));
    fit = solve_penalised(equations, noise_w, step_precisions);
  }
  double cost = equations.squared_residuals(fit.levels_w) / (noise_w * noise_w) + fit.penalty +
                2 * equations.count * std::log(noise_w);
  for (int i = 0; i < fit.levels_w.size(); ++i) cost += 2 * std::log(fit.factors.matrixLLT()(i, i));
  return cost;
}

MatrixXd covariance_of_parts(const UpdateEquations& equations, double noise_w, int parts) {
  const PowerLevels levels = equations.levels;
  // The tail counts as idle.
  const auto part_of = [&](int level) {
    return level < levels.bins ? level * parts / levels.bins : parts + (level == levels.set_aside());
  };
  MatrixXd precision = MatrixXd::Identity(parts + 2, parts + 2) * std::pow(kPartSpread * equations.scale_w, -2);
  for (int j = 0; j < levels.count(); ++j)
    for (int i = 0; i < levels.count(); ++i)
      precision(part_of(i), part_of(j)) += equations.gram(i, j) / (noise_w * noise_w);
  return inverse_of(Eigen::LLT<MatrixXd>(precision)).topLeftCorner(parts, parts);
}

}  // namespace wattune
