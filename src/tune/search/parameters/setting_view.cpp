#include "tune/search/parameters/setting_view.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr std::size_t kMostOpinions = 8;
// Slopes of merit, and how far each may be off. They are learnt, so a misleading prior loses its say.
constexpr float kRoundnessSlope = 0.15F;
constexpr float kRoundnessDoubt = 0.2F;
constexpr float kOpinionSlope = 0.7F;
constexpr float kOpinionDoubt = 0.7F;
// Settings that did alike on other devices do alike here, even where the order differs.
constexpr float kOpinionWeight = 2;
// Brings merits into the range of the other traits.
constexpr float kOpinionTraitScale = 0.15F;

}  // namespace

SettingView::SettingView(const PointIndex& index, const std::vector<Recording>& prior, const Goal& goal)
    : space_(index.space()), traits_(index) {
  std::vector<const Recording*> largest_first;
  for (const Recording& recording : prior) largest_first.push_back(&recording);
  std::ranges::stable_sort(largest_first, std::greater{}, [](const Recording* one) { return one->rows.size(); });
  for (const Recording* recording : largest_first) {
    if (opinions_.size() == kMostOpinions) break;
    const PriorShares placed = prior_shares(index, *recording, goal);
    if (std::ranges::any_of(placed.shares, [](const auto& row) { return row.second > 0; }))
      opinions_.emplace_back(index, traits_, placed);
  }
}

Eigen::ArrayXf SettingView::usual_weights() const {
  Eigen::ArrayXf weights(traits_.size() + opinions_.size());
  weights.head(traits_.size()) = traits_.usual_weights();
  if (has_prior()) weights.tail(opinions_.size()) = kOpinionWeight / opinions_.size();
  return weights;
}

SettingRows SettingView::rows_of(const std::vector<std::size_t>& points) const {
  std::vector<std::span<const std::uint32_t>> settings;
  Eigen::VectorXf roundness(points.size());
  for (const std::size_t point : points) {
    roundness[settings.size()] = traits_.roundness(space_.indices(point));
    settings.push_back(space_.indices(point));
  }
  const Eigen::Index devices = opinions_.size();
  SettingRows rows{Eigen::ArrayXXf(points.size(), traits_.size() + devices),
                   Eigen::MatrixXf(points.size(), devices + 2), kRoundnessSlope * roundness};
  rows.traits.leftCols(traits_.size()) = traits_.of(settings);
  for (Eigen::Index device = 0; device < devices; ++device) {
    const Eigen::VectorXf merits = opinions_[device].merits(settings);
    rows.traits.col(traits_.size() + device) = kOpinionTraitScale * merits;
    rows.trends.col(device) = float(kOpinionDoubt / std::sqrt(devices)) * merits;
    rows.expected += float(kOpinionSlope / devices) * merits;
  }
  rows.trends.col(devices) = kRoundnessDoubt * roundness;
  rows.trends.col(devices + 1).setOnes();
  return rows;
}

std::vector<std::size_t> SettingView::favourites() const {
  std::vector<std::size_t> points;
  for (const DeviceOpinion& opinion : opinions_)
    points.insert(points.end(), opinion.favourites().begin(), opinion.favourites().end());
  return points;
}

}  // namespace wattune
