#include "tune/prior/residual.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace wattune {
namespace {

// Matérn 3/2. A cap moves the clock by about half its own change, and far above the power drawn not at all.
double correlation(const OperatingPoint& a, const OperatingPoint& b) {
  constexpr double kLength = 0.12, kIdleCap = 1.6;
  const double cap = (std::min(a.cap, kIdleCap) - std::min(b.cap, kIdleCap)) / 2;
  const double distance = std::sqrt(3.0) * std::hypot(a.core - b.core, a.memory - b.memory, cap) / kLength;
  return (1 + distance) * std::exp(-distance);
}

}  // namespace

Residual::Residual(const Grid& grid, Texture texture, Samples samples) : samples_(std::move(samples.list)) {
  const auto absolute = [&](std::size_t a, std::size_t b) {
    return texture.smooth * texture.smooth * correlation(grid.points[a], grid.points[b]) +
           (a == b ? texture.rough * texture.rough : 0);
  };
  const std::size_t origin = grid.default_index, count = samples_.size();
  std::vector<double> with_origin;
  for (std::size_t point = 0; point < grid.points.size(); ++point) with_origin.push_back(absolute(point, origin));
  // Everything is a ratio to the default, so the default's own residual is subtracted.
  const auto covariance = [&](std::size_t a, std::size_t b) {
    return absolute(a, b) - with_origin[a] - with_origin[b] + with_origin[origin];
  };

  Eigen::MatrixXd among(count, count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      among(i, j) = covariance(samples_[i].point, samples_[j].point) + samples.default_variance;
    }
    among(i, i) += samples_[i].variance;
  }
  const Eigen::LLT<Eigen::MatrixXd> factor(among);
  const Eigen::MatrixXd precision = factor.solve(Eigen::MatrixXd::Identity(count, count));
  precision_.assign(precision.data(), precision.data() + precision.size());
  log_determinant_ = 2 * factor.matrixLLT().diagonal().array().log().sum();

  Eigen::VectorXd across(count);
  for (std::size_t point = 0; point < grid.points.size(); ++point) {
    for (std::size_t i = 0; i < count; ++i) across(i) = covariance(point, samples_[i].point);
    const Eigen::VectorXd gain = precision * across;
    gain_.insert(gain_.end(), gain.data(), gain.data() + count);
    deviation_.push_back(std::sqrt(std::max(0.0, covariance(point, point) - gain.dot(across))));
  }
}

inline double Residual::misfit(std::span<const float> curve, std::size_t sample) const {
  return samples_[sample].value - curve[samples_[sample].point];
}

double Residual::log_likelihood(std::span<const float> curve) const {
  const std::size_t count = samples_.size();
  double distance = 0;
  for (std::size_t i = 0; i < count; ++i) {
    double row = 0;
    for (std::size_t j = 0; j < count; ++j) row += precision_[i * count + j] * misfit(curve, j);
    distance += row * misfit(curve, i);
  }
  return -(distance + log_determinant_) / 2;
}

Normal Residual::predict(std::span<const float> curve, std::size_t point) const {
  double mean = curve[point];
  for (std::size_t i = 0; i < samples_.size(); ++i) mean += gain_[point * samples_.size() + i] * misfit(curve, i);
  return {mean, deviation_[point]};
}

}  // namespace wattune
