#include "tune/search/parameters/merit_model.hpp"

#include <cmath>

namespace wattune {
namespace {

constexpr float kUsualSignal = 1;
constexpr float kUsualNoise = 0.02F;
constexpr float kLogScaleVariance = 1;
constexpr float kLearningRate = 0.15F;
// Keeps the covariance positive definite in single precision.
constexpr float kLeastNoise = 1e-3F;

auto capped_squares(const Eigen::ArrayXXf& traits, Eigen::Index trait, float from) {
  return (traits.col(trait) - from).square().min(1.0F);
}

}  // namespace

MeritModel::MeritModel(const Eigen::ArrayXf& usual_weights) : usual_(usual_weights.size() + 2) {
  usual_.head(usual_weights.size()) = usual_weights.log();
  usual_.tail(2) << std::log(kUsualSignal), std::log(kUsualNoise);
  scales_ = usual_;
  squared_gradient_.setOnes(usual_.size());
}

float MeritModel::signal() const { return std::exp(scales_[scales_.size() - 2]); }
float MeritModel::noise() const { return std::exp(scales_[scales_.size() - 1]); }

// A row for each of `settings`, and a column for each trial.
Eigen::ArrayXXf MeritModel::distances_from(const SettingRows& settings) const {
  const Eigen::ArrayXf weights = scales_.exp();
  Eigen::ArrayXXf squares = Eigen::ArrayXXf::Zero(settings.traits.rows(), tried_.traits.rows());
  for (Eigen::Index trial = 0; trial < squares.cols(); ++trial) {
    for (Eigen::Index trait = 0; trait < tried_.traits.cols(); ++trait)
      squares.col(trial) += weights[trait] * capped_squares(settings.traits, trait, tried_.traits(trial, trait));
  }
  return squares.sqrt();
}

// Matern 3/2, plus the trends.
Eigen::MatrixXf MeritModel::covariance(const SettingRows& settings, const Eigen::ArrayXXf& distances) const {
  Eigen::MatrixXf result = signal() * (1 + distances) * (-distances).exp();
  result.noalias() += settings.trends * tried_.trends.transpose();
  return result;
}

void MeritModel::fit(SettingRows tried, const Eigen::VectorXf& merits, int learning_steps) {
  tried_ = std::move(tried);
  for (int step = 0;; ++step) {
    const Eigen::ArrayXXf distances = distances_from(tried_);
    Eigen::MatrixXf matrix = covariance(tried_, distances);
    matrix.diagonal().array() += noise() + kLeastNoise * signal();
    coefficients_ = factor_.compute(matrix).solve(merits - tried_.expected);
    if (step == learning_steps) return;
    learn(distances);
  }
}

// One step of RMSProp up the marginal likelihood, with a log-normal prior around the usual scales.
void MeritModel::learn(const Eigen::ArrayXXf& distances) {
  const Eigen::Index trials = distances.rows(), traits = tried_.traits.cols();
  const Eigen::ArrayXXf by_covariance =
      (coefficients_ * coefficients_.transpose() - factor_.solve(Eigen::MatrixXf::Identity(trials, trials))) / 2;
  const Eigen::ArrayXXf decayed = by_covariance * (-distances).exp();
  Eigen::ArrayXf gradient = Eigen::ArrayXf::Zero(scales_.size());
  for (Eigen::Index trial = 0; trial < trials; ++trial) {
    for (Eigen::Index trait = 0; trait < traits; ++trait)
      gradient[trait] += (decayed.col(trial) * capped_squares(tried_.traits, trait, tried_.traits(trial, trait))).sum();
  }
  gradient *= -signal() / 2;
  gradient.tail(2) << (decayed * (1 + distances)).sum(), by_covariance.matrix().trace();
  gradient = gradient * scales_.exp() - (scales_ - usual_) / kLogScaleVariance;
  if (!gradient.allFinite()) return;
  squared_gradient_ = 0.9F * squared_gradient_ + 0.1F * gradient.square();
  scales_ += kLearningRate * gradient / (squared_gradient_ + 0.01F).sqrt();
}

MeritModel::Belief MeritModel::predict(const SettingRows& settings) const {
  Eigen::MatrixXf shared = covariance(settings, distances_from(settings));
  const Eigen::ArrayXf mean = settings.expected + shared * coefficients_;
  factor_.matrixU().solveInPlace<Eigen::OnTheRight>(shared);
  Eigen::ArrayXf variance = signal() + settings.trends.rowwise().squaredNorm().array();
  for (Eigen::Index trial = 0; trial < shared.cols(); ++trial) variance -= shared.col(trial).array().square();
  return {mean, variance.max(1e-6F).sqrt()};
}

Eigen::ArrayXf MeritModel::predict_mean(const SettingRows& settings) const {
  return settings.expected + covariance(settings, distances_from(settings)) * coefficients_;
}

}  // namespace wattune
