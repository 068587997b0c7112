// What the controller asks for in a live job, where the ledger has to pay for every window.
#include <cmath>

#include "tune/controller.hpp"
#include "tune/slack_map.hpp"

namespace wattune {
namespace {

// A window grows until its mean is this sharp, as far as the job has run long enough to spare it.
constexpr double kWantedWindowError = 0.01, kWindowShareOfAge = 0.06, kLongestWindowS = 30;
// Longer windows wait for the GPU less often, but notice a change later.
constexpr double kHoldWindowS = 5;
// A candidate that stays within the limit but is slow to be proven gets longer stretches, up to this many times as
// long. The ledger still pays for each window, and less of the time goes to the default.
constexpr std::size_t kConfirmWindows = 3, kMostConfirmStretches = 4;
// The default is checked again after this share of the time since the work last changed, and at least this often.
constexpr double kStretchShareOfAge = 0.5, kLongestStretchS = 120, kWindowsInLongestStretch = 10;
// Past this length, a stretch goes on only while the ledger could pay for the worst that other work would do there.
constexpr double kTrustedStretchS = 15;
// Experiments may take this many of the shortest windows, and after that this share of the time.
constexpr double kFreeExperimentWindows = 40, kExperimentShare = 0.25;
// The choice of a setting is looked at again whenever the evidence has grown by this factor.
constexpr double kReviewGrowth = 1.3;

}  // namespace

// Two odd windows in a row show new work.
void Controller::take_change(const Setting& setting) {
  // If it shows only at the default, it may have come at any time in the stretch before.
  if (setting == epoch_->searcher->reference() && setting != stretch_.setting && stretch_.windows > 0)
    return start_again(Setting(stretch_.setting), stretch_.seconds);
  double doubtful_s = 0;
  for (const Window& window : latest_) doubtful_s += window.run.setting == setting ? window.held_s : 0;
  start_again(setting, doubtful_s);
}

Setting Controller::pass_uncounted(const Setting& setting, double seconds, double joules) {
  const Setting reference = epoch_->searcher->reference().value();
  ledger_.charge_unmeasured(seconds, joules, setting == reference ? 0 : worst_slowdown(setting));
  plan_.reset();
  return safe_setting();
}

void Controller::change_signal() {
  ledger_.close_accounts({}, 0, 0);
  begin_epoch();
  stretch_ = {};
  latest_ = {};
  plan_.reset();
}

void Controller::start_again(const Setting& setting, double doubtful_s) {
  const bool is_default = setting == epoch_->searcher->reference();
  ledger_.close_accounts(setting, doubtful_s, worst_slowdown(setting));
  events_.push_back({Event::Kind::work_changed, "The job's work has changed, so it is tuned again."});
  problem_.earlier_best.reset();
  begin_epoch();
  stretch_ = {};
  for (const Window& window : latest_) {
    if (!is_default && window.run.setting == setting && !window.disturbed) epoch_->showed_change = window;
  }
}

void Controller::begin_live_search() {
  Epoch& epoch = *epoch_;
  const Window& last = epoch.baseline.back();
  step_s_ = last.measured_s / last.steps;
  shortest_window_s_ = last.measured_s;
  overhead_s_ = std::max(step_s_, std::ranges::min(epoch.baseline, {}, &Window::held_s).held_s - last.measured_s);
  held_ = safe_step();
  epoch.default_seen_at_s = epoch.age_s;
  const auto& earlier = problem_.earlier_best;
  if (earlier && earlier != held_ && std::ranges::count(epoch.searcher->knob_settings(), *earlier) > 0)
    challenger_ = earlier;

  // The window that showed the change is a trial of the new work that is already paid for, unless the work has moved
  // on again. It also tells the ledger what the time before it really cost.
  const bool is_usable_trial = epoch.showed_change && is_usable(epoch.showed_change->run, problem_.goal);
  Window trial = epoch.showed_change.value_or(last);
  const double slowdown =
      is_usable_trial ? trial.run.time_s.value() / epoch.levels.time_s(last.run.setting).value() - 1 : -1;
  const bool is_credible = slowdown >= 0 && slowdown <= worst_slowdown(trial.run.setting);
  // Other GPUs may be the waiting ones now, so a setting with a waiting clock is no longer what it was.
  if (std::ranges::any_of(ledger_.open_settings(), [](const Setting& one) { return one.contains(kWaitingMhz); })) {
    if (is_credible) ledger_.revalue(trial.run.setting, Judge::Guess::unmeasured(slowdown));
    return ledger_.close_accounts({}, 0, 0);
  }
  if (!is_credible) return;
  trial.phase = Phase::search;
  epoch.judge.add(trial);
  epoch.searcher->tell(trial.run, trial.steps);
  revalue(trial.run.setting);
}

double Controller::window_s() const {
  const double wanted_s = step_s_ * std::pow(epoch_->judge.time_scatter().deviation / kWantedWindowError, 2);
  return std::max(shortest_window_s_, std::min({wanted_s, kWindowShareOfAge * epoch_->age_s, kLongestWindowS}));
}

bool Controller::may_experiment() const {
  return epoch_->experiments_s <= kFreeExperimentWindows * shortest_window_s_ + kExperimentShare * epoch_->age_s;
}

// While the noise would drown anything that a search could find, the job stays at its safe step and goes on measuring.
bool Controller::wants_to_search() const {
  return !epoch_->search_is_over && aim_below_limit() < problem_.goal.max_slowdown.value_or(INFINITY);
}

bool Controller::is_settled() const {
  if (problem_.takes_only_safe_steps) return epoch_->has_baseline;
  return epoch_->has_baseline && !wants_to_search() && !challenger_ && (!held_ || held_is_confirmed_) &&
         (epoch_->reviewed_at_s > 0 || !epoch_->search_is_over);
}

// A window is made only if the job would stay within its limit even at the worst that the setting can do.
std::optional<Plan> Controller::live_window(Phase phase, const Setting& setting, double seconds, double kept_s) const {
  const double worst = worst_slowdown(setting);
  const double affordable_s = ledger_.affordable_s(worst, kept_s) - overhead_s_ * (1 + worst);
  if (affordable_s < shortest_window_s_ * (1 + worst)) return std::nullopt;
  return Plan{phase, {setting}, false, std::min(seconds, affordable_s)};
}

// The work may have changed since the default was last seen, by too little to show here. That must be affordable too.
double Controller::reserve_s(const Setting& setting, double stretch_s, double unseen) const {
  const double unknown = std::max(0.0, worst_slowdown(setting) - ledger_.slowdown_at_most(setting));
  return std::max(stretch_s * std::min(unknown, unseen), (stretch_s - kTrustedStretchS) * unknown);
}

std::optional<Plan> Controller::continue_stretch() const {
  const Setting& setting = stretch_.setting;
  const double window_noise = epoch_->judge.time_scatter().deviation * std::sqrt(step_s_ / window_s());
  const double unseen = std::max(problem_.goal.max_slowdown.value_or(0), 3 * window_noise);
  const double kept_s = reserve_s(setting, stretch_.seconds, unseen);
  const auto promising = epoch_->promising_blocks.find(setting);
  const std::size_t stretches =
      promising == epoch_->promising_blocks.end() ? 1 : std::min(1 + promising->second, kMostConfirmStretches);
  if (setting == challenger_ && stretch_.windows < kConfirmWindows * stretches)
    return live_window(Phase::confirm, setting, window_s(), kept_s);
  const bool has_more_to_do = (wants_to_search() || challenger_) && may_experiment();
  if (setting != held_ || has_more_to_do) return std::nullopt;
  const double longest_s =
      std::min(kStretchShareOfAge * epoch_->age_s, std::max(kLongestStretchS, kWindowsInLongestStretch * window_s()));
  if (stretch_.seconds >= longest_s) return std::nullopt;
  // After an odd window, a short one tells soonest whether it was a stall or new work.
  const double hold_s = epoch_->levels.is_in_doubt() ? 0 : std::min(kHoldWindowS, longest_s / 4);
  return live_window(Phase::hold, setting, std::max(window_s(), hold_s), kept_s);
}

Plan Controller::plan_live() {
  Epoch& epoch = *epoch_;
  const Setting reference = epoch.searcher->reference().value();
  if (!epoch.has_baseline) return {Phase::baseline, {reference}};
  // Only the same setting again can tell whether an odd window was a stall or new work.
  if (epoch.levels.is_in_doubt() && latest_.back().run.setting == reference)
    return {latest_.back().phase, {reference}, false, window_s()};
  const bool was_at_default = stretch_.setting == reference;
  if (!was_at_default && stretch_.phase != Phase::search) {
    if (auto plan = continue_stretch()) return *plan;
    return {stretch_.phase, {reference}, false, window_s()};
  }

  if (wants_to_search() && !challenger_ && may_experiment() && !check_default_) {
    tell_searcher_the_noise();
    const auto is_affordable = [&](const Setting& setting) {
      return live_window(Phase::search, setting, 0).has_value();
    };
    for (const Setting& trial : epoch.searcher->propose(1, is_affordable)) {
      Plan plan = live_window(Phase::search, trial, window_s()).value();
      if (const auto limit = problem_.goal.max_slowdown) {
        const double noise = 3 * epoch.judge.time_scatter().deviation;
        plan.cut_above_s = epoch.levels.time_s(reference).value() * (1 + 2 * *limit + noise);
      }
      return plan;
    }
    epoch.search_is_over = epoch.searcher->is_done();
  }
  const bool is_starting_from_earlier = challenger_ && challenger_ == problem_.earlier_best && !epoch.search_is_over;
  if (epoch.search_is_over && !is_starting_from_earlier && epoch.age_s >= kReviewGrowth * epoch.reviewed_at_s)
    choose_challenger();

  const Phase phase = wants_to_search() || challenger_ ? Phase::confirm : Phase::hold;
  if (was_at_default && challenger_ && may_experiment()) {
    if (auto plan = live_window(Phase::confirm, *challenger_, window_s())) return *plan;
  }
  if (was_at_default && held_) {
    if (auto plan = live_window(Phase::hold, *held_, window_s())) return *plan;
  }
  return {phase,
          {reference},
          false,
          held_ || challenger_ || wants_to_search() ? window_s() : std::max(window_s(), kHoldWindowS)};
}

}  // namespace wattune
