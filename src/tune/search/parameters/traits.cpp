#include "tune/search/parameters/traits.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wattune {
namespace {

// A choice is a parameter whose values have no useful order: text, or only two.
constexpr double kOrderWeight = 1.0;
constexpr double kIdentityWeight = 0.05;
constexpr double kChoiceWeight = 0.25;
constexpr double kRoundnessWeight = 0.04;

// 1 for zero and powers of two, else 0. Empty unless the values are whole numbers of both kinds.
std::vector<float> powers_of_two_among(const std::vector<Value>& values) {
  std::vector<float> flags;
  for (const Value& value : values) {
    const double* number = std::get_if<double>(&value);
    if (!number || !(*number >= 0 && *number < 1e18) || *number != std::floor(*number)) return {};
    flags.push_back(std::popcount(static_cast<std::uint64_t>(*number)) <= 1);
  }
  return std::ranges::min(flags) == std::ranges::max(flags) ? std::vector<float>{} : flags;
}

}  // namespace

SettingTraits::SettingTraits(const PointIndex& index) {
  for (std::size_t i = 0; i < index.space().parameters().size(); ++i) {
    const Parameter& parameter = index.space().parameters()[i];
    const auto& sorted = index.sorted_values(i);
    if (sorted.size() < 2) continue;
    std::vector<float> ranks(parameter.values.size());
    float next = 0;
    for (const auto& [value, position] : sorted) ranks[position] = next++;
    // Numbers sort before text.
    const bool ordered = sorted.size() > 2 && std::holds_alternative<double>(std::next(sorted.begin(), 2)->first);
    // The model caps a difference at 1, so whole ranks say only whether two values are the same.
    traits_.push_back({i, ordered ? kIdentityWeight : kChoiceWeight, ranks});
    if (!ordered) continue;
    // A step matters more among a size's small values than among its large ones. A knob's steps are alike.
    for (float& rank : ranks) rank = is_knob(parameter.name) ? rank / (next - 1) : std::log1p(rank) / std::log(next);
    traits_.push_back({i, kOrderWeight, std::move(ranks)});
    if (auto flags = powers_of_two_among(parameter.values); !flags.empty() && !is_knob(parameter.name)) {
      roundness_traits_.push_back(traits_.size());
      traits_.push_back({i, kRoundnessWeight, std::move(flags)});
    }
  }
}

Eigen::ArrayXf SettingTraits::usual_weights() const {
  Eigen::ArrayXf weights(size());
  for (Eigen::Index i = 0; i < size(); ++i) weights[i] = traits_[i].weight;
  return weights;
}

Eigen::ArrayXXf SettingTraits::of(const std::vector<std::span<const std::uint32_t>>& settings) const {
  Eigen::ArrayXXf rows(settings.size(), size());
  for (Eigen::Index column = 0; column < size(); ++column) {
    const Trait& trait = traits_[column];
    for (std::size_t row = 0; row < settings.size(); ++row)
      rows(row, column) = trait.by_value[settings[row][trait.parameter]];
  }
  return rows;
}

float SettingTraits::roundness(std::span<const std::uint32_t> setting) const {
  float sum = 0;
  for (const std::size_t i : roundness_traits_) sum += traits_[i].by_value[setting[traits_[i].parameter]] - 1;
  return sum;
}

}  // namespace wattune
