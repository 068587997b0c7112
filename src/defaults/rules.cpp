#include "defaults/rules.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// One or two devices make a poor default, so all the others together count for this many more.
constexpr double kWeightOfOthers = 1.5;
constexpr double kShareOfFailure = 0.01;

double log_share(double share) { return std::log(std::max(share, kShareOfFailure)); }

}  // namespace

std::optional<double> share_at(const KernelShares& kernel, const DeviceShares& device, const Setting& setting) {
  const auto found = kernel.numbers.find(setting_key(setting));
  return found == kernel.numbers.end() ? std::nullopt : device.share_of(found->second);
}

DefaultPicker::DefaultPicker(const KernelShares& kernel, DeviceGroup known, Rule rule)
    : kernel_(kernel), known_(std::move(known)), rule_(rule), overall_(sums_over(known_)) {}

DefaultPicker::SumsBySetting DefaultPicker::sums_over(const DeviceGroup& group) {
  SumsBySetting all;
  for (const DeviceShares* device : group) {
    const double log_typical = log_share(device->typical);
    auto place = all.begin();
    for (const auto& [setting, share] : device->shares) {
      place = all.try_emplace(place, setting);
      Sums& sums = place++->second;
      ++(share > 0 ? sums.working : sums.failing);
      sums.shares += share;
      sums.slowdowns += share > 0 ? 1 / share : 0;
      sums.log_gain += log_share(share) - log_typical;
    }
  }
  return all;
}

std::optional<Setting> DefaultPicker::pick(const DeviceGroup& group) const {
  const std::size_t others = known_.size() - group.size();
  const double weight = others > 0 ? std::min(0.5, kWeightOfOthers / static_cast<double>(others)) : 0;
  std::optional<std::pair<std::size_t, double>> best_score;
  std::uint32_t best = 0;
  const SumsBySetting own = others > 0 ? sums_over(group) : SumsBySetting{};
  for (const auto& [setting, sums] : others > 0 ? own : overall_) {
    if (sums.working == 0 || (rule_ == Rule::wattune && sums.failing > 0)) continue;
    if (rule_ == Rule::clblast_2016 && sums.working < group.size()) continue;
    const auto score = rule_ == Rule::wattune
                           ? std::pair(std::size_t{0}, std::lerp(sums.log_gain, overall_.at(setting).log_gain, weight))
                           : std::pair(sums.working, rule_ == Rule::clblast ? -sums.slowdowns : sums.shares);
    if (score > best_score) std::tie(best_score, best) = std::pair(score, setting);
  }
  if (best_score) return kernel_.settings[best];
  return rule_ == Rule::clblast_2016 ? std::optional(minimum_of_bests(group)) : std::nullopt;
}

Setting DefaultPicker::minimum_of_bests(const DeviceGroup& group) const {
  Setting lowest;
  for (const DeviceShares* device : group) {
    for (const auto& [name, value] : kernel_.settings[device->best]) {
      Value& least = lowest.try_emplace(name, value).first->second;
      least = std::min(least, value);
    }
  }
  return lowest;
}

std::vector<Setting> DefaultPicker::shortlist(std::size_t length) const {
  std::vector<Setting> list;
  std::vector<double> reached(known_.size(), kShareOfFailure);
  for (std::optional<Setting> next = pick(known_); next && list.size() < length;) {
    list.push_back(*std::exchange(next, std::nullopt));
    std::unordered_map<std::uint32_t, double> gains;
    for (std::size_t i = 0; i < known_.size(); ++i) {
      reached[i] = std::max(reached[i], share_at(kernel_, *known_[i], list.back()).value_or(0));
      for (const auto& [setting, share] : known_[i]->shares) {
        if (share > reached[i]) gains[setting] += std::log(share / reached[i]);
      }
    }
    // Once every known device has its best, the next all-rounder is the best bet for an unknown one.
    std::optional<std::pair<double, double>> best_score;
    for (const auto& [setting, sums] : overall_) {
      const std::pair score(gains.contains(setting) ? gains[setting] : 0, sums.log_gain);
      if (sums.failing > 0 || score <= best_score || std::ranges::count(list, kernel_.settings[setting]) > 0) continue;
      std::tie(best_score, next) = std::pair(score, kernel_.settings[setting]);
    }
  }
  return list;
}

}  // namespace wattune
