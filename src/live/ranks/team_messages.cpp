#include "live/ranks/team_messages.hpp"

#include <array>
#include <bit>

#include "base/error.hpp"

namespace wattune {
namespace {

constexpr std::size_t kSumCount = (sizeof(TeamSums) + sizeof(TeamPlan)) / sizeof(double);
using MessageNumbers = std::array<double, sizeof(TeamMessage) / sizeof(double)>;

}  // namespace

SettingNumbers SettingNumbers::of(const Setting& setting) {
  return {number_in(setting, kCoreMhz).value_or(0), number_in(setting, kWaitingMhz).value_or(0),
          number_in(setting, kPowerLimitW).value_or(0)};
}

Setting SettingNumbers::setting() const {
  Setting setting{{kCoreMhz, core_mhz}, {kWaitingMhz, waiting_mhz}, {kPowerLimitW, power_limit_w}};
  std::erase_if(setting, [](const auto& entry) { return std::get<double>(entry.second) <= 0; });
  return setting;
}

void TeamPlan::show(const LoopProgress& progress) {
  phase = static_cast<double>(progress.phase);
  setting = SettingNumbers::of(progress.setting);
  energy_saving = progress.energy_saving;
  slowdown = progress.slowdown;
  has_best = progress.best ? 1 : 0;
  const LoopProgress::Best found = progress.best.value_or(LoopProgress::Best{});
  best = SettingNumbers::of(found.setting);
  default_setting = SettingNumbers::of(found.default_setting);
  best_saving = found.energy_saving;
  best_slowdown = found.slowdown;
  best_power_w = found.signature.power_w.value_or(WorkSignature::Range{}).high;
}

LoopProgress TeamPlan::progress() const {
  LoopProgress progress{static_cast<Phase>(phase), setting.setting(), std::nullopt, energy_saving, slowdown};
  if (has_best == 0) return progress;
  progress.best = {best.setting(), default_setting.setting(), best_saving, best_slowdown};
  if (best_power_w > 0) progress.best->signature.power_w = {best_power_w, best_power_w};
  return progress;
}

Reduction::Numbers TeamMessage::numbers() const {
  const auto all = std::bit_cast<MessageNumbers>(*this);
  return {{all.begin(), all.begin() + kSumCount}, {all.begin() + kSumCount, all.end()}};
}

TeamMessage TeamMessage::of(const Reduction::Numbers& numbers) {
  MessageNumbers all{};
  if (numbers.sums.size() != kSumCount || numbers.maxima.size() != all.size() - kSumCount)
    throw work_failed("the reduction gave back another count of numbers. Do all ranks have the same Wattune?");
  std::ranges::copy(numbers.maxima, std::ranges::copy(numbers.sums, all.begin()).out);
  return std::bit_cast<TeamMessage>(all);
}

}  // namespace wattune
