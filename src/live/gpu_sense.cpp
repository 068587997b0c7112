#include "live/gpu_sense.hpp"

#include <algorithm>
#include <cmath>

#include "control/limits.hpp"

namespace wattune {
namespace {

constexpr double kWidestHunt = 0.08;

}  // namespace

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

Rung GpuSense::order_in_force(const GpuState& state, const Ladder& ladder, double now_s) {
  const double mhz = state.core_mhz.value();
  const Ordered& newest = orders_.back();
  const auto is_shown = [&](const Ordered& one) {
    return one.rung != kDefaultRung && std::abs(mhz - ladder.mhz(one.rung)) <= kClockToleranceMhz;
  };
  if (is_shown(newest)) return newest.rung;
  if (const auto older = std::find_if(orders_.rbegin(), orders_.rend(), is_shown); older != orders_.rend()) {
    // A card that power or heat holds down passes through any clock, which says nothing of how slow an order is.
    if (std::ranges::count(state.throttle_reasons, kPowerCapReason) +
            std::ranges::count(state.throttle_reasons, kThermalReason) ==
        0)
      clock_delay_s_ = std::max(clock_delay_s_, now_s - older.base()->t_s);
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
  if (now_s < rationed_at_s_ + 2 * card.lag_s && signals.ration->share_w < signals.ration->most_w)
    glimpse.share_w = share_w_;
  if (!glimpse.mhz || glimpse.working == 0) return glimpse;
  if (!goes_by_reached_clock_) {
    glimpse.rung = glimpse.order = order_in_force(state, card.ladder, now_s);
  } else if (orders_.size() > 1 || glimpse.order != kDefaultRung) {
    glimpse.rung = card.ladder.nearest(*glimpse.mhz);
  }
  if (signals.ration) see_ration(signals, card, now_s, glimpse);
  return glimpse;
}

// A card at its power limit hunts around the clock that it can afford, and only the mean says how fast it works.
double GpuSense::mean_mhz(double mhz) {
  if (std::abs(mhz - mean_mhz_) > kWidestHunt * mhz) glances_in_mean_ = 0;
  glances_in_mean_ = std::min(glances_in_mean_ + 1, 1 / kTickS);
  return mean_mhz_ = std::lerp(mean_mhz_, mhz, 1 / glances_in_mean_);
}

// Work that only touches its limit now and then counts as held down throughout, or no window of it would be steady.
void GpuSense::see_ration(const GpuSignals& signals, const Card& card, double now_s, Glimpse& glimpse) {
  const Ration& ration = signals.ration.value();
  const double mhz = mean_mhz(glimpse.mhz.value()), top_mhz = std::max(mhz, card.ladder.mhz(kDefaultRung));
  glimpse.is_granted_a_look = ration.is_for_a_look;
  if (std::exchange(share_w_, ration.share_w) != ration.share_w) glances_in_mean_ = 0;
  if (ration.is_for_a_look) rationed_at_s_ = -INFINITY;
  // Where the tuner itself sets the power limit, the card's flag may be for that.
  const bool may_be_ours = goes_by_reached_clock_ && glimpse.order != kDefaultRung;
  if (ration.holds_down(signals, !may_be_ours)) rationed_at_s_ = now_s;
  glimpse.share_w = 0;
  if (now_s > rationed_at_s_ + 2 * card.lag_s) return;
  glimpse.is_unhindered = false;
  glimpse.mhz = mhz;
  const double watts =
      ration.ceiling_mhz ? std::clamp(signals.power_w.value_or(INFINITY), 1.0, ration.share_w) : ration.share_w;
  const PowerGuess guess(mhz, watts, ration.found_w);
  const double default_mhz = ration.ceiling_mhz ? mhz : std::min(top_mhz, guess.mhz_with(ration.most_w));
  const double free_mhz = std::min(top_mhz, guess.mhz_with(ration.found_w));
  const bool is_short_for_good = ration.ceiling_mhz || ration.most_w < ration.found_w;
  glimpse.shortage = {default_mhz, 1 - default_mhz / free_mhz,
                      is_short_for_good ? worst_loss_of(1 - default_mhz / top_mhz) : 0,
                      1 - guess.watts_at(default_mhz) / guess.watts_at(free_mhz)};
  if (ration.share_w == ration.most_w) return;
  glimpse.share_w = ration.share_w;
  glimpse.rung = std::max(glimpse.rung, card.ladder.nearest(mhz));
}

}  // namespace wattune
