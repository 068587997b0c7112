#include "tune/search/parameters/device_opinion.hpp"

#include "tune/search/parameters/merit.hpp"
#include "tune/search/parameters/model_sample.hpp"

namespace wattune {
namespace {

constexpr std::size_t kOpinionModelSize = 96;
constexpr int kOpinionLearningSteps = 15;

}  // namespace

DeviceOpinion::DeviceOpinion(const PointIndex& index, const SettingTraits& traits, const PriorShares& prior)
    : traits_(traits), named_(prior.named), model_(traits.usual_weights()) {
  std::vector<double> shares;
  for (const auto& [indices, share] : prior.shares) {
    measured_.push_back(indices);
    shares.push_back(share);
  }
  // A lone row is taken for a setting that someone kept because it did well.
  merits_ = shares.size() == 1 ? std::vector{1.0} : standard_scores(std::move(shares));
  std::vector<ValueIndices> sample;
  std::vector<float> sample_merits;
  for (const std::size_t row : model_sample(merits_, kOpinionModelSize)) {
    sample.push_back(measured_[row]);
    sample_merits.push_back(merits_[row]);
    const auto point = index.find(measured_[row]);
    if (point && sample.size() <= kOpinionModelSize / 2) favourites_.push_back(*point);
  }
  model_.fit(rows_of(sample), Eigen::VectorXf::Map(sample_merits.data(), sample.size()), kOpinionLearningSteps);
}

SettingRows DeviceOpinion::rows_of(const std::vector<ValueIndices>& settings) const {
  return {traits_.of({settings.begin(), settings.end()}), Eigen::MatrixXf::Ones(settings.size(), 1),
          Eigen::VectorXf::Zero(settings.size())};
}

Eigen::VectorXf DeviceOpinion::merits(const std::vector<std::span<const std::uint32_t>>& settings) const {
  Eigen::VectorXf result(settings.size());
  std::vector<ValueIndices> unmeasured;
  std::vector<std::size_t> unmeasured_rows;
  ValueIndices key(named_.size());
  for (std::size_t row = 0; row < settings.size(); ++row) {
    for (std::size_t i = 0; i < key.size(); ++i) key[i] = named_[i] ? settings[row][i] : 0;
    if (const auto found = std::ranges::lower_bound(measured_, key); found != measured_.end() && *found == key) {
      result[row] = merits_[found - measured_.begin()];
    } else {
      unmeasured.push_back(key);
      unmeasured_rows.push_back(row);
    }
  }
  if (!unmeasured.empty()) result(unmeasured_rows) = model_.predict_mean(rows_of(unmeasured));
  return result;
}

}  // namespace wattune
