#pragma once

#include "defaults/shares.hpp"

namespace wattune {

enum class Rule { wattune, clblast, clblast_2016 };
inline constexpr Names<Rule, 3> kRuleNames{"a rule", {"wattune", "clblast", "clblast-2016"}};

using DeviceGroup = std::vector<const DeviceShares*>;

// Picks one setting for any group among some known devices, in time that grows only with the group's results.
class DefaultPicker {
 public:
  DefaultPicker(const KernelShares& kernel, DeviceGroup known, Rule rule);

  // Nothing if every setting is known to fail on a device of the group, which only our own rule minds.
  std::optional<Setting> pick(const DeviceGroup& group) const;

  // The default for all, and then each time the setting that most improves the best of the list.
  std::vector<Setting> shortlist(std::size_t length) const;

 private:
  struct Sums {
    std::size_t working = 0, failing = 0;
    double shares = 0, slowdowns = 0;
    double log_gain = 0;  // over a typical setting
  };
  using SumsBySetting = std::map<std::uint32_t, Sums>;

  static SumsBySetting sums_over(const DeviceGroup& group);
  Setting minimum_of_bests(const DeviceGroup& group) const;

  const KernelShares& kernel_;
  DeviceGroup known_;
  Rule rule_;
  SumsBySetting overall_;
};

// Nothing where the setting never ran on the device.
std::optional<double> share_at(const KernelShares& kernel, const DeviceShares& device, const Setting& setting);

}  // namespace wattune
