#include "live/server/server_energy.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// The power falls as a job's does, but part of it goes on falling with the clock once the voltage has stopped.
constexpr double kSteadyShareOfFall = 0.25;
constexpr double kPowerFallDeviation = 0.5;
// With less work than this, a reading shows mostly the waiting.
constexpr double kLeastBusyShare = 0.5;
// With more, its edges no longer add to its noise.
constexpr double kFullShare = 0.99;
// How the default would have batched the same requests is a model's word, which is good to about this share.
constexpr double kBatchingDoubt = 0.5;
// A look at the default inherits the requests that the lower clock has left, so the saving is good to about this share.
constexpr double kLookDoubt = 0.12;

ClockRegression::Prior working_power_prior(const Ladder& ladder) {
  ClockRegression::Prior prior{power_prior(ladder, ladder.mhz(kDefaultRung), true).mean, 1, kPowerFallDeviation};
  for (Rung rung = 0; rung < ladder.size(); ++rung)
    prior.shape[rung] =
        -(std::lerp(prior.shape[rung], ladder.fall(rung, ladder.mhz(kDefaultRung)), kSteadyShareOfFall));
  return prior;
}

double open_share_of(const Engine& engine) { return is_open_loop(engine.openness()) ? engine.openness() : 0; }

}  // namespace

ServerEnergy::ServerEnergy(const Card& card)
    : card_(card), power_(card.ladder, working_power_prior(card.ladder)), power_in_looks_(power_) {}

void ServerEnergy::see_page(const Engine& engine, double prompt_tokens, const ClockHistory::Span& since) {
  const double seconds = since.seconds(), openness = open_share_of(engine), lost_before_s = lost_s_.value;
  const double requests = engine.shares_steps() ? std::max(1.0, engine.running()) : 1;
  const auto lose = [&](const Estimate& closed_s, const Estimate& open_s) {
    const auto mixed = [&](double Estimate::*part) { return std::lerp(closed_s.*part, open_s.*part, openness); };
    const double doubt_s = kBatchingDoubt * (engine.shares_steps() ? openness * open_s.value : 0);
    lost_s_ +=
        {mixed(&Estimate::value), std::max(0.0, mixed(&Estimate::low) - doubt_s), mixed(&Estimate::high) + doubt_s};
    idle_instead_s_ += openness * open_s.value;
    spell_lost_s_ += open_s.value;
  };
  double mean_loss = 0;
  for (const auto& [rung, stay_s] : since.stays) {
    const Estimate loss = engine.loss_at(rung);
    // At the default, each of the requests that share a step would have been gone already with the chance of its loss.
    const auto all_gone = [&, &busy_s = stay_s](double chance) {
      return busy_s * std::pow(std::min(1.0, chance), requests);
    };
    lose(loss.times(stay_s), {all_gone(loss.value), all_gone(loss.low), all_gone(loss.high)});
    mean_loss += loss.value * stay_s / seconds;
  }
  // The load is taken as the default would have had it, so that it does not depend on the clock.
  const double default_s = seconds - (lost_s_.value - lost_before_s),
               batch = requests * std::pow(1 - mean_loss, openness);
  const double newest = seconds / (seconds + card_.power_lag_s / 2);
  load_ = {1, std::lerp(load_[1], prompt_tokens / std::max(default_s, kTickS), newest),
           std::lerp(load_[2], std::log(std::max(1.0, batch)), newest)};
  for (std::size_t term = 1; term < load_.size(); ++term)
    recent_load_[term] = std::lerp(recent_load_[term], load_[term], std::min(1.0, seconds / kRecentLoadS));
  recent_default_requests_s_ += seconds * batch;
  recent_default_busy_s_ += seconds * (1 - mean_loss);

  spell_s_ += seconds;
  if (engine.running() > 0) return;
  // Requests that came together also end together, so at least the last one's loss was a loss of the whole spell.
  const double missing_s = mean_loss * std::min(spell_s_, engine.request_s()) - spell_lost_s_;
  if (missing_s > 0) lose({}, Estimate::exactly(missing_s));
  spell_s_ = spell_lost_s_ = 0;
}

void ServerEnergy::see_window(const Lane& lane, const ClockHistory& history) {
  const Window& window = lane.last_window();
  const ClockHistory::Span shown = history.between(window.start_s, window.end_s, card_.power_lag_s);
  const double busy_share = shown.seconds() / window.seconds();
  if (busy_share >= kLeastBusyShare && !shown.is_doubtful && !shown.dipped_gpu) {
    const double watts = window.work.joules / shown.seconds();
    const std::size_t group = busy_share < kFullShare ? 1 : 0;
    power_.see(load_, watts, group, shown.stays);
    if (shown.lowest() == kDefaultRung) power_in_looks_.see(load_, watts, group, shown.stays);
  }
  for (std::size_t term = 0; term < load_.size(); ++term) summed_load_[term] += load_[term] * shown.seconds();

  const double kept = std::exp(-window.seconds() / kRecentLoadS);
  recent_s_ = kept * recent_s_ + window.seconds();
  recent_rest_s_ = kept * recent_rest_s_ + (window.is_resting ? window.seconds() : 0);
  recent_default_requests_s_ *= kept, recent_default_busy_s_ *= kept;

  account_.charge({}, {history.between(window.start_s, window.end_s).stays, window.work.joules}, true);
  const Usage& usage = account_.usage_of({});
  const Gaussian change = power_.total(usage.stays);
  Price price = price_of(usage, lost_s_, {-change.mean, change.deviation}, 0);
  price.saved_j += Estimate::exactly(idle_instead_s_ * idle_w_at(kDefaultRung, lane));
  price.saved_j = checked_by_looks(price.saved_j, usage.joules / (seconds_in(usage.stays) + change.mean));
  account_.reprice({}, price);
}

// The model has one effect of the clock for every load, though a prompt's power may fall further than a token's. The
// looks show the default's power directly, but are few. Their word is taken, and the difference counts as doubt.
Estimate ServerEnergy::checked_by_looks(const Estimate& saved_j, double modelled_default_w) const {
  const double default_s = summed_load_[0] - lost_s_.value;
  const bool can_check = power_in_looks_.is_ready() && default_s > 0 && std::isfinite(modelled_default_w);
  const double more_j =
      can_check ? (power_in_looks_.at_default(summed_load_) / summed_load_[0] - modelled_default_w) * default_s : 0;
  const double value = saved_j.value + more_j, doubt_j = std::hypot(more_j, kLookDoubt * value);
  return {value, value - std::hypot(saved_j.value - saved_j.low, doubt_j),
          value + std::hypot(saved_j.high - saved_j.value, doubt_j)};
}

void ServerEnergy::age() {
  account_.close({});
  lost_s_ = {}, idle_instead_s_ = 0, summed_load_ = {};
  power_.age();
  power_in_looks_.age();
}

double ServerEnergy::idle_w_at(Rung rung, const Lane& lane) const {
  const Stay second{rung, 1};
  const double read_w = lane.idleness().default_w() * static_cast<double>(lane.gpus().size());
  const double default_w = read_w > 0 ? read_w : kUsualIdlePowerShare * power_.at_default(recent_load_);
  return default_w * (1 - lane.idleness().power_fall_s({&second, 1}).mean);
}

double ServerEnergy::working_cost_at(Rung rung, const Engine& engine, const Lane& lane) const {
  const double default_w = power_.is_ready() ? power_.at_default(recent_load_) : 0;
  if (default_w <= 0) return 1 + power_.change_at(rung);
  const double speed = 1 - engine.loss_at(rung).value, working_w = default_w * (1 + power_.change_at(rung));
  const double closed_busy = recent_default_busy_s_ / recent_s_ / speed;
  // With Poisson arrivals, the chance that no request is there falls exponentially with their mean number.
  const double open_busy =
      engine.shares_steps() ? -std::expm1(-recent_default_requests_s_ / recent_s_ / speed) : closed_busy;
  const double open_w = open_busy * working_w + (1 - resting_share() - open_busy) * idle_w_at(rung, lane);
  return std::lerp(closed_busy * working_w, open_w, open_share_of(engine)) / default_w;
}

std::optional<double> ServerEnergy::power_w_at(Rung rung, const Lane& lane) const {
  if (!power_.is_ready()) return std::nullopt;
  return power_.at_default(recent_load_) * (1 + power_.change_at(rung)) / static_cast<double>(lane.gpus().size());
}

double ServerEnergy::resting_cost_at(Rung rung, const Lane& lane) const {
  const double default_w = power_.is_ready() ? power_.at_default(recent_load_) : 0;
  return default_w > 0 ? resting_share() * idle_w_at(rung, lane) / default_w : 0;
}

}  // namespace wattune
