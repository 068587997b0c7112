// What the controller asks for in a watched job. It needs no winner, so it makes no search and no confirmation. It
// holds whichever setting saves most at the slowdown that the ledger can pay for, and learns from holding it.
#include <cmath>

#include "tune/controller.hpp"

namespace wattune {
namespace {

// The default is looked at again after this share of the time since the work last changed, within these bounds.
constexpr double kWatchedStretchShare = 0.25, kShortestStretchWindows = 5, kLongestWatchedStretchS = 120;
// The reference's error is paid for in saving, so it gets at least this share of the time.
constexpr double kLeastDefaultShare = 0.02;
constexpr double kWatchedWindowShareOfAge = 0.015, kLongestWatchedWindowS = 5;
// New work that slows the job by this much could go unnoticed between two looks at the default.
constexpr double kUnnoticedSlowdown = 0.005;
// A slower setting has to save at least this much for each point of slowdown, or the credit is better kept.
constexpr double kPriceOfSlowdown = 0.15;
// A setting's estimate improves only while it is held, so another setting has to be this much better to replace it.
constexpr double kLoyalty = 0.003;
// The safe step is held for this share of the time even where it promises nothing, in case the promise is wrong.
constexpr double kDoubtingShare = 0.3, kLongestDoubtingS = 600;
// The choice is made again whenever the evidence has grown by this factor.
constexpr double kSteerGrowth = 1.1;
// Credit is spent over this share of the job's age, with this many standard errors of the reference kept in hand.
constexpr double kHorizonShare = 0.3, kErrorsInHand = 1.3;

}  // namespace

double Controller::longest_watched_stretch_s() const {
  return std::max(kShortestStretchWindows * (window_s() + overhead_s_),
                  std::min(kWatchedStretchShare * epoch_->age_s, kLongestWatchedStretchS));
}

std::optional<Plan> Controller::watched_window(const Setting& setting) const {
  const double usual_s = std::min(kWatchedWindowShareOfAge * epoch_->age_s, kLongestWatchedWindowS);
  const double seconds = std::max(window_s(), epoch_->levels.is_in_doubt() ? 0 : usual_s);
  const double stretch_s = epoch_->age_s - epoch_->default_seen_at_s;
  const bool is_safe = problem_.goal.allows(worst_slowdown(setting));
  return live_window(Phase::hold, setting, seconds, is_safe ? 0 : kUnnoticedSlowdown * stretch_s);
}

std::optional<Setting> Controller::steer() {
  Epoch& epoch = *epoch_;
  epoch.reviewed_at_s = epoch.age_s;
  tell_searcher_the_noise();
  const double stretch_s = longest_watched_stretch_s();
  const double horizon_s = std::max(stretch_s, kHorizonShare * epoch.age_s);
  const double limit = problem_.goal.max_slowdown.value_or(INFINITY);
  const double default_s = std::max(shortest_window_s_, ledger_.seconds_at(epoch.searcher->reference().value()));
  const double margin = kErrorsInHand * epoch.judge.time_scatter().deviation * std::sqrt(step_s_ / default_s);

  std::optional<Setting> best;
  double least_cost = 1 - kLeastGain;
  for (const Prospect& prospect : epoch.searcher->prospects()) {
    const Setting& setting = prospect.setting;
    const double worst = worst_slowdown(setting);
    double charged = std::min(worst_charge(setting),
                              epoch.judge.signal().at_most(prospect.slowdown + margin, worst_charge(setting)));
    // Once a setting has been held for a while, the ledger's own figure replaces the forecast.
    if (ledger_.seconds_at(setting) > stretch_s) charged = ledger_.slowdown_at_most(setting);
    const double kept_s = kUnnoticedSlowdown * stretch_s + 2 * shortest_window_s_ * std::max(0.0, worst - limit);
    if (worst > limit && charged > limit + (ledger_.credit_s() - kept_s) / horizon_s) continue;
    const double time = 1 + epoch.judge.signal().likeliest(prospect.slowdown, worst);
    const double cost = problem_.goal.cost(time, time * prospect.power) +
                        (std::isfinite(limit) ? kPriceOfSlowdown * charged : 0) - (setting == held_ ? kLoyalty : 0);
    if (cost < least_cost && may_try(setting) && watched_window(setting)) best = setting, least_cost = cost;
  }
  // Where nothing promises a gain, that may be only for lack of evidence.
  const auto step = best ? std::nullopt : safe_step();
  return step && ledger_.seconds_at(*step) < kDoubtingShare * std::min(epoch.age_s, kLongestDoubtingS) ? step : best;
}

Plan Controller::plan_watched() {
  Epoch& epoch = *epoch_;
  const Setting reference = epoch.searcher->reference().value();
  if (!epoch.has_baseline) return {Phase::baseline, {reference}};
  if (problem_.takes_only_safe_steps) return {Phase::hold, {safe_setting()}, false, kLongestWatchedWindowS};
  const double stretch_s = epoch.age_s - epoch.default_seen_at_s;
  Plan at_default{Phase::hold, {reference}, false, std::max(window_s(), kLeastDefaultShare * stretch_s)};
  const bool was_at_default = latest_.back().run.setting == reference;
  const bool is_in_doubt = epoch.levels.is_in_doubt();
  if (check_default_ || (is_in_doubt ? was_at_default : stretch_s >= longest_watched_stretch_s())) return at_default;

  const bool can_go_on = held_ && watched_window(*held_);
  const bool is_due = was_at_default || epoch.age_s >= kSteerGrowth * epoch.reviewed_at_s;
  if (!can_go_on || (is_due && !is_in_doubt)) held_ = steer();
  if (const auto plan = held_ ? watched_window(*held_) : std::nullopt) return *plan;
  return {Phase::hold,
          {reference},
          false,
          std::max(window_s(), std::min(kWatchedWindowShareOfAge * epoch.age_s, kLongestWatchedWindowS))};
}

}  // namespace wattune
