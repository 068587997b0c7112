#include "defaults/defaults.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// Leaving out each of hundreds of devices would cost the square of their number.
constexpr std::size_t kMostHeldOut = 12;
constexpr double kFailedDefaultShare = 0.01;

std::optional<double> best_share_among(const KernelShares& kernel, const DeviceShares& device,
                                       const std::vector<Setting>& settings) {
  std::optional<double> best;
  for (const Setting& setting : settings) best = std::max(best, share_at(kernel, device, setting));
  return best;
}

std::optional<HeldOutShares> held_out_shares(const KernelShares& kernel, const DeviceGroup& all, Rule rule,
                                             std::size_t length) {
  HeldOutShares result;
  const std::size_t rounds = all.size() > 1 ? std::min(all.size(), kMostHeldOut) : 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    const DeviceShares* unseen = all[round * all.size() / rounds];
    DeviceGroup others = all;
    std::erase(others, unseen);
    const std::vector<Setting> list = DefaultPicker(kernel, others, rule).shortlist(length);
    const auto share = list.empty() ? std::nullopt : share_at(kernel, *unseen, list.front());
    if (!share) continue;
    ++result.devices;
    result.failures += *share == 0 ? 1 : 0;
    result.default_share += std::log(std::max(*share, kFailedDefaultShare));
    result.shortlist_share += std::log(std::max(best_share_among(kernel, *unseen, list).value(), kFailedDefaultShare));
  }
  if (result.devices == 0) return std::nullopt;
  for (double* sum : {&result.default_share, &result.shortlist_share})
    *sum = std::exp(*sum / static_cast<double>(result.devices));
  return result;
}

}  // namespace

KernelDefaults pick_defaults(const KernelShares& kernel, Rule rule, std::size_t shortlist_length) {
  DeviceGroup all;
  std::map<std::pair<std::string, std::string>, DeviceGroup> groups;
  for (const DeviceShares& device : kernel.devices) {
    all.push_back(&device);
    const auto& [vendor, architecture] = device.family;
    if (!vendor.empty()) groups[{vendor, ""}].push_back(&device);
    if (!architecture.empty()) groups[{vendor, architecture}].push_back(&device);
  }
  const DefaultPicker picker(kernel, all, rule);
  KernelDefaults result{kernel.kernel, picker.pick(all), picker.shortlist(shortlist_length)};
  for (const auto& [family, group] : groups)
    result.groups.push_back({{family.first, family.second}, group.size(), picker.pick(group)});
  for (const DeviceShares& device : kernel.devices) {
    result.devices.push_back({device.name, device.family, kernel.settings[device.best],
                              result.overall ? share_at(kernel, device, *result.overall) : std::nullopt,
                              best_share_among(kernel, device, result.shortlist), device.chip});
  }
  result.origin = kernel.origin;
  result.held_out = held_out_shares(kernel, all, rule, shortlist_length);
  return result;
}

}  // namespace wattune
