#include "live/policy/load_model.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr double kFewestBlocks = 3;
// Pulls each slope a little towards 0, so that a load that has hardly varied cannot give a wild one.
constexpr double kRidgeBlocks = 0.1;
// A few blocks may all miss the rare idle spells and bursts, so they are pooled with some that scatter by this share.
constexpr double kPriorBlocks = 4, kPriorScatter = 0.12;

}  // namespace

void LoadModel::add_default(const Block& block, double weight) {
  if (block.size <= 0) return;
  const Eigen::Vector4d row(1, block.prompt_load, block.output_load, block.amount / block.size);
  Eigen::Map<Eigen::Matrix4d>(products_.data()) += weight * block.size * row * row.transpose();
  weight_squares_ += std::pow(weight * block.size, 2);
}

void LoadModel::add_lowered(const Block& block, double bound) {
  Eigen::Map<Eigen::Vector3d>(lowered_terms_.data()) +=
      block.size * Eigen::Vector3d(1, block.prompt_load, block.output_load);
  lowered_amount_ += block.amount;
  lowered_size_squares_ += block.size * block.size;
  bound_sum_ += block.amount * bound;
}

std::optional<Estimate> LoadModel::excess() const {
  const double size = lowered_terms_[0], weight = products_[0];
  if (size <= 0) return Estimate{};
  const double blocks = weight > 0 ? weight * weight / weight_squares_ : 0;
  if (blocks < kFewestBlocks) return std::nullopt;
  const Eigen::Matrix4d means = Eigen::Map<const Eigen::Matrix4d>(products_.data()) / weight;
  const Eigen::Vector3d load = Eigen::Map<const Eigen::Vector3d>(lowered_terms_.data()) / size;

  Eigen::Matrix3d terms = means.topLeftCorner<3, 3>();
  for (int i = 1; i < 3; ++i) terms(i, i) += 1e-12 + kRidgeBlocks / blocks * std::max(terms(i, i), load(i) * load(i));
  const auto solver = terms.ldlt();
  const Eigen::Vector3d with_amount = means.topRightCorner<3, 1>(), fit = solver.solve(with_amount);
  const double freedom = blocks - kTerms + kPriorBlocks;
  const double squares = std::max(0.0, means(3, 3) - fit.dot(with_amount)) * blocks;
  const double variance = (squares + kPriorBlocks * std::pow(kPriorScatter * means(0, 3), 2)) / freedom;
  const double error =
      size * student_t_quantile(0.975, freedom) *
      std::sqrt(variance * (load.dot(solver.solve(load)) / blocks + lowered_size_squares_ / (size * size)));
  const double excess = lowered_amount_ - size * fit.dot(load);
  // The default cannot have taken less than nothing.
  if (excess >= lowered_amount_) return std::nullopt;
  return Estimate{excess, excess - error, std::min(excess + error, lowered_amount_)};
}

}  // namespace wattune
