#include "live/loop/loop_progress.hpp"

#include <cmath>

#include "live/policy/pace_policy.hpp"

namespace wattune {
namespace {

// Before this much work, the tuner is still on its way down.
constexpr double kYoungestResultS = 20;

}  // namespace

LoopProgress progress_of(const LiveTuner& tuner, const Goal& goal, double drawn_j,
                         std::optional<double> default_limit_w, double gpus_in_each) {
  const Lane& lane = tuner.lanes().front();
  const Ladder& ladder = tuner.card().ladder;
  const auto setting_at = [&](Rung rung, const WorkKind* kind) -> Setting {
    if (default_limit_w) {
      const auto watts = kind != nullptr && rung != kDefaultRung ? kind->power_w_at(rung) : std::nullopt;
      return {{kPowerLimitW, watts ? std::round(*watts / gpus_in_each) : *default_limit_w}};
    }
    if (rung == kDefaultRung) return {{kCoreMhz, ladder.mhz(ladder.nearest(kind->default_mhz()))}};
    const Rung busiest = kind != nullptr ? kind->slack().rung_for(1, rung, ladder) : rung;
    Setting setting{{kCoreMhz, ladder.mhz(busiest)}};
    if (busiest != rung) setting[kWaitingMhz] = ladder.mhz(rung);
    return setting;
  };

  const Achieved achieved = tuner.achieved();
  const double saved_j = achieved.saved_j.value_or(Estimate{}).value;
  const double used_j = drawn_j + goal.host_power_w * (lane.account().work_s() + lane.account().wait_s());
  LoopProgress progress{.phase = lane.kind() == nullptr ? Phase::baseline : Phase::search,
                        .energy_saving = used_j > 0 ? saved_j / (used_j + saved_j) : 0,
                        .slowdown = achieved.slowdown.value_or(Estimate{}).value,
                        .energy_j = drawn_j > 0 ? std::optional(drawn_j) : std::nullopt};
  const Pick& choice = tuner.choices().front();
  if (choice.lowest() != kDefaultRung) progress.setting = setting_at(choice.lowest(), lane.kind());
  const WorkKind* kind = lane.main_kind();
  if (kind == nullptr || kind->history().age_s < kYoungestResultS || kind->witness_for(lane.gpus().front()) == nullptr)
    return progress;

  // The result is a setting whose whole interval keeps the limit and gains. Looks at the default pay for clocks that
  // would not keep it alone, so it may lie above all that have been held, but never below.
  Rung lowest_held = kDefaultRung;
  for (const auto& [rung, seconds] : kind->history().stays) {
    if (seconds >= 2 * tuner.card().lag_s) lowest_held = std::max(lowest_held, rung);
  }
  LoopProgress::Best best{setting_at(kDefaultRung, kind), setting_at(kDefaultRung, kind)};
  double least_cost = 1;
  for (Rung rung = 1; rung <= lowest_held; ++rung) {
    const Stay second{rung, 1};
    const Estimate loss = kind->lost_s({&second, 1});
    const double watts = static_cast<double>(lane.gpus().size()) * kind->power_w_at(rung).value_or(0);
    const Estimate saved =
        price_of({{second}, watts}, loss, kind->power_fall_s({&second, 1}), goal.host_power_w).saved_j;
    const double cost = PacePolicy::cost_at(rung, loss.value, *kind, goal, lane.gpus().size());
    if (!goal.allows(slowdown_of(loss.high)) || saved.low <= 0 || cost >= least_cost) continue;
    least_cost = cost;
    const auto share = [&](double joules) { return joules / (watts + goal.host_power_w + joules); };
    best.setting = setting_at(rung, kind);
    best.energy_saving = {share(saved.value), share(saved.low), share(saved.high)};
    best.slowdown = {slowdown_of(loss.value), slowdown_of(loss.low), slowdown_of(loss.high)};
    const double each_w = kind->power_w_at(rung).value_or(0) / gpus_in_each;
    best.signature.power_w = {each_w, each_w};
  }
  progress.best = best;
  if (lane.kind() != nullptr) progress.phase = choice.reason == Reason::look ? Phase::confirm : Phase::hold;
  return progress;
}

}  // namespace wattune
