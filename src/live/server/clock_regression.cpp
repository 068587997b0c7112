#include "live/server/clock_regression.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <numeric>

namespace wattune {
namespace {

constexpr Eigen::Index kLoadTerms = std::tuple_size_v<ClockRegression::Load>;
// The change is linear over this fall of the clock, and its slope is forgotten over that one.
constexpr double kPieceFall = 0.05, kSlopeMemoryFall = 0.15;
// The load's own effect may drift, as when the contexts grow longer, so it is remembered for about this many samples.
constexpr double kLoadMemory = 300;
constexpr double kFewestSamples = kLoadTerms + 2;
// One sample that scatters by this share is pooled with the real ones, which may be few or exact.
constexpr double kUsualNoise = 0.1;
// A sample that is further off than this many deviations, such as a stall, counts for less.
constexpr double kOutlierDeviations = 3;

using LoadVector = Eigen::Matrix<double, kLoadTerms, 1>;
using LoadMatrix = Eigen::Matrix<double, kLoadTerms, kLoadTerms>;

Eigen::Map<Eigen::MatrixXd> square(std::vector<double>& numbers) {
  const auto size = std::lround(std::sqrt(numbers.size()));
  return {numbers.data(), size, size};
}

Eigen::Map<const Eigen::VectorXd> column(const std::vector<double>& numbers) {
  return {numbers.data(), std::ssize(numbers)};
}

// A term of the load that has hardly varied must not get a wild weight.
LoadVector ridge_for(const LoadMatrix& load_sums) { return 1e-4 * load_sums.diagonal().array() + 1e-12; }

// This forgets only what the sums say of the load's weights. What neighbouring samples have shown of the clock stays.
void let_load_drift(Eigen::Map<Eigen::MatrixXd> sums) {
  LoadMatrix load_sums = sums.topLeftCorner<kLoadTerms, kLoadTerms>();
  load_sums.diagonal() += 1e-3 * ridge_for(load_sums);
  const Eigen::MatrixXd with_load = sums.topRows<kLoadTerms>();
  sums -= with_load.transpose() * load_sums.ldlt().solve(with_load) / kLoadMemory;
}

}  // namespace

ClockRegression::ClockRegression(const Ladder& ladder, Prior prior)
    : prior_(std::move(prior)), knots_{kDefaultRung}, changes_(ladder.size()) {
  const auto fall_at = [&](Rung rung) { return ladder.fall(rung, ladder.mhz(kDefaultRung)); };
  for (Rung rung = 1; rung < ladder.size(); ++rung) {
    if (fall_at(rung) >= fall_at(knots_.back()) + kPieceFall || rung + 1 == ladder.size()) knots_.push_back(rung);
  }
  const Eigen::Index pieces = std::ssize(knots_) - 1, size = kLoadTerms + pieces;
  Eigen::MatrixXd slopes(pieces, pieces);
  for (Eigen::Index one = 0; one < pieces; ++one) {
    for (Eigen::Index other = 0; other < pieces; ++other) {
      const double apart = std::abs(fall_at(knots_[one]) - fall_at(knots_[other]));
      slopes(one, other) = std::pow(prior_.slope_deviation, 2) * std::exp(-apart / kSlopeMemoryFall);
    }
  }
  prior_precision_.resize(pieces * pieces);
  square(prior_precision_) = slopes.ldlt().solve(Eigen::MatrixXd::Identity(pieces, pieces));
  groups_.fill({std::vector<double>((size + 1) * (size + 1)), 0, kUsualNoise * kUsualNoise});
  covariance_.resize(size * size);
  fit_.resize(size);
  solve();
}

std::vector<double> ClockRegression::pieces_of(std::span<const Stay> stays) const {
  std::vector<double> pieces(fit_.size());
  for (const auto& [rung, seconds] : stays) {
    for (std::size_t piece = 0; piece + 1 < knots_.size() && knots_[piece] < rung; ++piece) {
      pieces[kLoadTerms + piece] +=
          seconds * (prior_.shape[std::min(rung, knots_[piece + 1])] - prior_.shape[knots_[piece]]);
    }
  }
  return pieces;
}

void ClockRegression::see(const Load& load, double value, std::size_t group, std::span<const Stay> stays) {
  const double seconds = seconds_in(stays);
  if (!(value > 0 && seconds > 0)) return;
  const double factor = std::max(0.1, 1 + total(stays).mean / seconds), shown = value / factor;
  // The errors are shares of the figure. Its own value would carry them into the weights, so what is expected stands
  // in.
  const double usual = is_ready() ? std::clamp(at_default(load), shown / 3, 3 * shown) : shown;
  const Eigen::Index size = std::ssize(fit_);
  Eigen::VectorXd row(size + 1);
  row << column(pieces_of(stays)) * (usual / seconds), value;
  row.head<kLoadTerms>() = LoadVector(load.data());
  // A long prompt is timed more sharply than a short one, since part of the error is the same for both.
  mean_ = std::lerp(mean_, usual, 1 / std::min(samples_ + 1, kLoadMemory));
  row /= std::sqrt(usual * mean_) * factor;

  Group& own = groups_.at(group);
  const double error = (row[size] - row.head(size).dot(column(fit_))) /
                       std::sqrt(own.variance + row.head(size).dot(square(covariance_) * row.head(size)));
  const double clipped = std::clamp(error, -kOutlierDeviations, kOutlierDeviations), kept = 1 - 1 / kLoadMemory;
  error_squares_ = kept * error_squares_ + clipped * clipped;
  neighbour_products_ = kept * neighbour_products_ + clipped * std::exchange(last_error_, clipped);
  let_load_drift(square(own.sums));
  square(own.sums) += row * row.transpose() / std::max(1.0, std::pow(error / kOutlierDeviations, 2));
  ++own.samples, ++samples_;
  solve();

  // What the fit leaves unexplained, for each sample that it has not used up.
  Eigen::VectorXd fit(size + 1);
  fit << column(fit_), -1;
  const double used =
      square(covariance_).cwiseProduct(square(own.sums).topLeftCorner(size, size)).sum() / std::pow(noise_of(group), 2);
  own.variance = (std::max(0.0, fit.dot(square(own.sums) * fit)) + kUsualNoise * kUsualNoise) /
                 (std::max(0.0, own.samples - used) + 1);
}

void ClockRegression::age() {
  for (Group& group : groups_) square(group.sums) /= 2, group.samples /= 2;
}

void ClockRegression::solve() {
  const Eigen::Index size = std::ssize(fit_), pieces = size - kLoadTerms;
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(size + 1, size + 1);
  for (std::size_t group = 0; group < kGroups; ++group)
    sums += square(groups_[group].sums) / std::pow(noise_of(group), 2);
  Eigen::MatrixXd precision = sums.topLeftCorner(size, size);
  Eigen::VectorXd evidence = sums.topRightCorner(size, 1);
  precision.diagonal().head<kLoadTerms>() += ridge_for(precision.topLeftCorner<kLoadTerms, kLoadTerms>());
  precision.bottomRightCorner(pieces, pieces) += square(prior_precision_);
  evidence.tail(pieces) += prior_.slope * square(prior_precision_).rowwise().sum();
  square(covariance_) = precision.ldlt().solve(Eigen::MatrixXd::Identity(size, size));
  Eigen::Map<Eigen::VectorXd>(fit_.data(), size) = square(covariance_) * evidence;

  for (std::size_t piece = 0; piece + 1 < knots_.size(); ++piece) {
    const Rung knot = knots_[piece];
    for (Rung rung = knot + 1; rung <= knots_[piece + 1]; ++rung)
      changes_[rung] = changes_[knot] + fit_[kLoadTerms + piece] * (prior_.shape[rung] - prior_.shape[knot]);
  }
}

bool ClockRegression::is_ready() const { return samples_ >= kFewestSamples; }

// Errors that neighbouring samples share average out more slowly.
double ClockRegression::noise_of(std::size_t group) const {
  const double shared = std::clamp(neighbour_products_ / (error_squares_ + kFewestSamples), 0.0, 0.8);
  return std::sqrt(groups_.at(group).variance * (1 + shared) / (1 - shared));
}

double ClockRegression::noise() const {
  double samples = 0, precision = 0;
  for (std::size_t group = 0; group < kGroups; ++group)
    samples += groups_[group].samples, precision += groups_[group].samples / std::pow(noise_of(group), 2);
  return samples > 0 ? std::sqrt(samples / precision) : kUsualNoise;
}

ClockRegression::Load ClockRegression::parts_of(const Load& load) const {
  Load parts{};
  std::transform(load.begin(), load.end(), fit_.begin(), parts.begin(), std::multiplies());
  return parts;
}

double ClockRegression::at_default(const Load& load) const {
  return std::inner_product(load.begin(), load.end(), fit_.begin(), 0.0);
}

Gaussian ClockRegression::total(std::span<const Stay> stays) const {
  const std::vector<double> pieces = pieces_of(stays);
  const Eigen::Map<const Eigen::MatrixXd> covariance(covariance_.data(), std::ssize(fit_), std::ssize(fit_));
  return {column(pieces).dot(column(fit_)), std::sqrt(std::max(0.0, column(pieces).dot(covariance * column(pieces))))};
}

}  // namespace wattune
