#include "predict/learned/expert.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.hpp"

namespace wattune::learned {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::size_t kNeighbours = 40;  // bounds the cost of a prediction
constexpr std::size_t kEnoughForARange = 10;

struct Neighbour {
  double distance;
  const Example* example;
};

// Matérn 3/2, plus a constant that stands for the unknown mean.
double covariance(double distance, double length) {
  const double scaled = std::sqrt(3.0) * distance / length;
  return 1 + (1 + scaled) * std::exp(-scaled);
}

// `misses` has a row for each neighbour and a column for each setting.
VectorXd process_mean(const Expert& expert, const TrainingSet& set, std::span<const Neighbour> near, MatrixXd misses) {
  const Eigen::Index count = misses.rows();
  MatrixXd among = MatrixXd::Zero(count, count);
  VectorXd across(count);
  for (Eigen::Index i = 0; i < count; ++i) {
    across(i) = covariance(near[i].distance, expert.length);
    for (Eigen::Index j = 0; j <= i; ++j) {
      const Features &a = near[i].example->profile.features, &b = near[j].example->profile.features;
      among(i, j) = covariance(distance(set.inputs, expert.likeness, a, b), expert.length);
    }
  }
  const VectorXd centre = misses.colwise().mean();
  misses.rowwise() -= centre.transpose();
  among.diagonal().array() += expert.noise;
  Eigen::LLT<MatrixXd> factor(among);

  // A workload that the others explain badly counts as noisy, so that it does not drag its neighbours along.
  if (expert.method == Expert::Method::robust_process) {
    const MatrixXd precision = factor.solve(MatrixXd::Identity(count, count));
    const VectorXd surprise = (precision * misses).cwiseAbs().rowwise().mean().cwiseQuotient(precision.diagonal());
    const double usual = median({surprise.begin(), surprise.end()}) + 1e-6;
    among.diagonal().array() += expert.noise * ((surprise.array() / usual).square() - 1) / 2;
    factor.compute(among);
  }
  return centre + misses.transpose() * factor.solve(across);
}

// The mean of the middle 30% by weight: nearly a median, but without its jumps.
VectorXd weighted_middle(std::span<const Neighbour> near, const MatrixXd& misses) {
  constexpr double kFrom = 0.35, kTo = 0.65;
  VectorXd weights(misses.rows()), middle = VectorXd::Zero(misses.cols());
  for (Eigen::Index i = 0; i < misses.rows(); ++i) weights(i) = std::pow(near[i].distance + 0.05, -3);
  weights /= weights.sum();
  std::vector<Eigen::Index> order(misses.rows());
  std::iota(order.begin(), order.end(), 0);
  for (Eigen::Index setting = 0; setting < misses.cols(); ++setting) {
    std::ranges::sort(order, {}, [&](Eigen::Index i) { return misses(i, setting); });
    double below = 0;
    for (const Eigen::Index i : order) {
      const double inside = std::clamp(below + weights(i), kFrom, kTo) - std::clamp(below, kFrom, kTo);
      middle(setting) += misses(i, setting) * inside / (kTo - kFrom);
      below += weights(i);
    }
  }
  return middle;
}

}  // namespace

LogRatios Expert::predict(const TrainingSet& set, const Profile& profile, const Example* left_out) const {
  std::vector<Neighbour> near;
  for (const Example& example : set.examples) {
    if (&example == left_out) continue;
    near.push_back({distance(set.inputs, likeness, profile.features, example.profile.features), &example});
  }
  if (near.size() > kNeighbours) {
    std::ranges::nth_element(near, near.begin() + kNeighbours, {}, &Neighbour::distance);
    near.resize(kNeighbours);
  }

  const auto column = [](const LogRatios& curve) { return Eigen::Map<const VectorXd>(curve.data(), curve.size()); };
  const auto baseline = [&](const Profile& of) -> VectorXd {
    return roofline * column(of.roofline) + analytical * column(of.analytical) + capped_power * column(of.capped_power);
  };
  MatrixXd seen(near.size(), set.settings.size()), misses(seen.rows(), seen.cols());
  for (std::size_t i = 0; i < near.size(); ++i) {
    seen.row(i) = column(near[i].example->*target);
    misses.row(i) = seen.row(i) - baseline(near[i].example->profile).transpose();
  }
  VectorXd curve = baseline(profile);
  curve += method == Method::median_residual ? weighted_middle(near, misses) : process_mean(*this, set, near, misses);

  // No job slows more than a purely core-bound or memory-bound one, and a handful of workloads shows both.
  if (target == &Example::time && near.size() >= kEnoughForARange) {
    curve = curve.cwiseMax(seen.colwise().minCoeff().transpose()).cwiseMin(seen.colwise().maxCoeff().transpose());
  }
  return {curve.begin(), curve.end()};
}

}  // namespace wattune::learned
