#include "live/ranks/team_messages.hpp"

#include <array>
#include <bit>

#include "tune/slack_map.hpp"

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
  shown_phase = static_cast<double>(progress.phase);
  is_settled = progress.is_settled ? 1 : 0;
  energy_saving = progress.energy_saving;
  slowdown = progress.slowdown;
  if (!progress.verdict) return;
  const Effect effect = progress.verdict->effect.value_or(Effect{});
  has_verdict = 1;
  has_saving = effect.energy_saving ? 1 : 0;
  best = SettingNumbers::of(progress.verdict->best);
  best_saving = effect.energy_saving.value_or(Estimate{});
  best_slowdown = effect.slowdown;
}

LoopProgress TeamPlan::progress() const {
  LoopProgress progress{.phase = static_cast<Phase>(shown_phase),
                        .is_settled = is_settled > 0,
                        .energy_saving = energy_saving,
                        .slowdown = slowdown};
  if (setting.setting() != as_found.setting()) progress.setting = setting.setting();
  if (has_verdict > 0)
    progress.verdict = {best.setting(),
                        Effect{best_slowdown, has_saving > 0 ? std::optional(best_saving) : std::nullopt}};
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
