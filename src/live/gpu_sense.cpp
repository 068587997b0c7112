#include "live/gpu_sense.hpp"

#include <algorithm>
#include <cmath>

#include "control/limits.hpp"

namespace wattune {

void GpuSense::order(Rung rung, double now_s) {
  if (rung != orders_.back().rung) orders_.push_back({rung, now_s});
}

// The driver's idle flag is prompt, but not every driver sets it. The utilisation is always there, but late.
double GpuSense::working_share(const GpuState& state, const Card& card, double now_s) {
  (state.idle ? flagged_idle_at_s_.emplace() : unflagged_at_s_) = now_s;
  if (state.idle) return now_s > unflagged_at_s_ + 2 * card.lag_s ? state.utilization.value_or(0) : 0;
  const bool has_just_begun = flagged_idle_at_s_ > now_s - card.lag_s;
  return has_just_begun || state.is_working() ? 1 : state.utilization.value_or(1);
}

Rung GpuSense::order_in_force(double mhz, const Ladder& ladder, double now_s) {
  const Ordered& newest = orders_.back();
  const auto is_shown = [&](const Ordered& one) {
    return one.rung != kDefaultRung && std::abs(mhz - ladder.mhz(one.rung)) <= kClockToleranceMhz;
  };
  if (is_shown(newest)) return newest.rung;
  if (const auto older = std::ranges::find_if(orders_, is_shown); older != orders_.end()) {
    clock_delay_s_ = std::max(clock_delay_s_, now_s - (older + 1)->t_s);
    return older->rung;
  }
  // A clock is a ceiling, so a card may run below it. One that runs above it has not taken the order.
  return mhz < ladder.mhz(newest.rung) ? newest.rung : kDefaultRung;
}

Glimpse GpuSense::glimpse(const GpuSignals& signals, const Card& card, double now_s) {
  while (orders_.size() > 1 && now_s > orders_[1].t_s + kLongestArrivalS) orders_.pop_front();
  const GpuState& state = signals.state;
  Glimpse glimpse{.rung = orders_.back().rung,
                  .order = orders_.back().rung,
                  .working = working_share(state, card, now_s),
                  .joules = signals.drawn_j - drawn_j_.value_or(signals.drawn_j),
                  .mhz = state.core_mhz,
                  .power_w = signals.power_w,
                  .busy = state.utilization,
                  .memory = state.memory_utilization,
                  .dram = signals.dram_activity,
                  .is_unhindered = orders_.size() == 1 && orders_[0].rung == kDefaultRung && state.is_working() &&
                                   std::ranges::all_of(state.throttle_reasons, [](const std::string& one) {
                                     return one == kReliabilityReason;
                                   })};
  drawn_j_ = signals.drawn_j;
  const auto before = std::exchange(utilizations_, {glimpse.busy, glimpse.memory});
  if (before != utilizations_ && before.first && glimpse.busy)
    update_period_s_ = std::min(update_period_s_, now_s - std::exchange(updated_at_s_, now_s));
  // A flag that has never been down says nothing.
  glimpse.blind_s = state.idle && unflagged_at_s_ > 0 ? 0 : std::min(card.lag_s, update_period_s_ + kTickS);
  if (!glimpse.mhz || glimpse.working == 0) return glimpse;
  if (!goes_by_reached_clock_) {
    glimpse.rung = glimpse.order = order_in_force(*glimpse.mhz, card.ladder, now_s);
  } else if (orders_.size() > 1 || glimpse.order != kDefaultRung) {
    glimpse.rung = card.ladder.nearest(*glimpse.mhz);
  }
  return glimpse;
}

}  // namespace wattune
