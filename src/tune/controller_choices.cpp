// How the controller chooses which setting to confirm, and what it makes of the judge's rulings.
#include <cmath>

#include "base/units.hpp"
#include "tune/controller.hpp"
#include "tune/parameter_choice.hpp"
#include "tune/slack_map.hpp"

namespace wattune {
namespace {

using Decision = Judge::Decision;

// A block is four runs: default, candidate, candidate, default (ABBA order).
constexpr std::size_t kMostBlocks = 6;
// After this many candidates have failed, only the step that needs no evidence is left.
constexpr std::size_t kMostAttempts = 3;
// Where the user set no limit, the step that is taken without evidence.
constexpr double kUsualSafeStep = 0.05;
constexpr double kBoundExcess = 0.08;
constexpr double kCloseCall = 0.002;
// A live job is expected to go on for at least as long as it has run, and for this long.
constexpr double kLeastHorizonS = 60;
constexpr std::size_t kBlocksToShowAGain = 12, kMostReasons = 20;

}  // namespace

Judge::Case Controller::case_of(const Setting& setting) const {
  return {setting, epoch_->searcher->reference().value(), clock_bound(setting, epoch_->as_found)};
}

double Controller::worst_slowdown(const Setting& setting) const { return worst_slowdown_at(setting, epoch_->as_found); }

// Recorded programs pass the clock's bound by a little, which matters where the limit is spent to its end.
double Controller::worst_charge(const Setting& setting) const {
  return worst_slowdown(setting) * (is_watched() ? 1 + kBoundExcess : 1);
}

double Controller::aim_below_limit() const {
  if (!is_live()) return epoch_->judge.room_needed(2 * kMostBlocks);
  // A part of the time goes to experiments, and that is shared between two sides.
  return epoch_->judge.room_needed(0.25 * std::max(kLeastHorizonS, epoch_->age_s) / step_s_);
}

void Controller::tell_searcher_the_noise() {
  const Judge& judge = epoch_->judge;
  epoch_->searcher->expect_noise({judge.time_scatter().deviation, judge.power_scatter().deviation}, aim_below_limit());
}

void Controller::rule_on(const Setting& setting, double stretch_s) {
  const bool is_held = setting == held_;
  if (!is_held && setting != challenger_) return;
  if (is_live() && epoch_->judge.has_changed(case_of(setting))) return start_again(setting, stretch_s);
  if (is_watched()) return;
  Judge::Ruling ruling = epoch_->judge.rule(case_of(setting), is_live() ? std::nullopt : std::optional(kMostBlocks));
  if (is_held && ruling.decision == Decision::undecided) {
    const bool is_over = !problem_.goal.allows(ruling.effect.slowdown.value);
    if (held_is_confirmed_ && is_over) {
      ruling = {Decision::too_slow, "its slowdown has turned out to be over the limit", ruling.effect};
    } else if (!held_is_confirmed_ && ruling.blocks >= kBlocksToShowAGain) {
      ruling = {Decision::no_gain, "it shows no gain", ruling.effect};
    }
  }
  if (ruling.decision == Decision::accepted) {
    if (is_held && held_is_confirmed_) return;
    const auto saving_in = [](const Effect& effect) { return effect.energy_saving.value_or(Estimate{}).value; };
    if (has_confirmed() && problem_.goal.objective == Objective::energy &&
        saving_in(epoch_->judge.rule(case_of(*held_), {}).effect) > saving_in(ruling.effect)) {
      return reject(setting, {Decision::no_gain, "it saves no more than " + to_text(*held_), ruling.effect});
    }
    held_ = setting;
    held_is_confirmed_ = true;
    held_is_safe_step_ = held_is_safe_step_ && is_held;
    if (setting == challenger_) challenger_.reset();
    // A result that still holds saves the search.
    if (setting == problem_.earlier_best) epoch_->search_is_over = true;
    epoch_->reviewed_at_s = 0;
    const auto& saving = ruling.effect.energy_saving;
    events_.push_back({Event::Kind::confirmed,
                       fmt::format("{} is confirmed: it saves {} of the energy at a slowdown of {}.", to_text(setting),
                                   percent_text(saving ? std::optional(saving->value) : std::nullopt),
                                   percent_text(ruling.effect.slowdown.value))});
  } else if (ruling.decision != Decision::undecided) {
    reject(setting, ruling);
  } else if (!is_held) {
    // A live job may change its mind as the evidence grows.
    epoch_->reviewed_at_s = 0;
    const bool is_promising = problem_.goal.allows(ruling.effect.slowdown.value) &&
                              ruling.effect.energy_saving.value_or(Estimate{}).value > kLeastGain;
    std::size_t& blocks = epoch_->promising_blocks[setting];
    blocks = is_promising ? blocks + 1 : 0;
    if (!problem_.goal.allows(ruling.effect.slowdown.value + kCloseCall) && !setting.contains(kWaitingMhz))
      epoch_->close_call_bound = std::min(worst_slowdown(setting), epoch_->close_call_bound.value_or(INFINITY));
  }
}

void Controller::reject(const Setting& setting, const Judge::Ruling& ruling) {
  epoch_->rejected[setting] = {ruling.decision, ruling.effect.slowdown.value};
  epoch_->reasons.push_back({setting, ruling.reason, ruling.decision != Decision::unproven});
  if (epoch_->reasons.size() > kMostReasons) epoch_->reasons.erase(epoch_->reasons.begin());
  events_.push_back({Event::Kind::rejected, fmt::format("{} is rejected: {}.", to_text(setting), ruling.reason)});
  epoch_->reviewed_at_s = 0;
  if (setting == challenger_) challenger_.reset();
  if (setting != held_) return;
  held_ = is_live() ? safe_step() : std::nullopt;
  held_is_confirmed_ = false;
  held_is_safe_step_ = true;
}

bool Controller::may_try(const Setting& setting) const {
  const auto& tried = epoch_->tried;
  const bool is_within_budget = tried.contains(setting) || tried.size() < problem_.most_settings.value_or(SIZE_MAX);
  return is_within_budget && !epoch_->rejected.contains(setting);
}

bool Controller::is_safer_than_rejected(const Prospect& prospect) const {
  if (!problem_.goal.max_slowdown) return true;
  const auto bound = clock_bound(prospect.setting, epoch_->as_found);
  if (bound && problem_.goal.allows(*bound)) return true;
  const double aim = *problem_.goal.max_slowdown - aim_below_limit();
  return std::ranges::all_of(epoch_->rejected, [&](const auto& entry) {
    const auto& [setting, rejected] = entry;
    if (rejected.decision == Decision::no_gain || rejected.slowdown <= aim) return true;
    const auto its_bound = clock_bound(setting, epoch_->as_found);
    const bool is_same_knob = bound && its_bound &&
                              number_in(setting, kMemMhz) == number_in(prospect.setting, kMemMhz) &&
                              !setting.contains(kWaitingMhz) && !prospect.setting.contains(kWaitingMhz);
    // A job's time curves upwards as a clock falls, so part of the step costs at most that part of the slowdown.
    return is_same_knob ? *bound * rejected.slowdown <= *its_bound * aim : prospect.slowdown < rejected.slowdown;
  });
}

// The lowest core clock that can slow the job by no more than this, with the other knobs as found.
std::optional<Setting> Controller::setting_within(double bound) const {
  std::optional<Setting> lowest;
  double its_bound = 0;
  for (const Setting& setting : epoch_->searcher->knob_settings()) {
    if (setting == epoch_->searcher->reference()) continue;
    const auto own = clock_bound(setting, epoch_->as_found);
    const auto mem_mhz = number_in(setting, kMemMhz);
    if (own > its_bound && own <= bound + 1e-12 && (!mem_mhz || mem_mhz == number_in(epoch_->as_found, kMemMhz)))
      lowest = setting, its_bound = *own;
  }
  return lowest;
}

// A step so small that the clock's bound alone keeps the limit.
std::optional<Setting> Controller::safe_step() const {
  if (problem_.goal.objective != Objective::energy) return std::nullopt;
  auto step = setting_within(problem_.goal.max_slowdown.value_or(kUsualSafeStep));
  // A generous limit could reach past the clock at which lower ones stop saving anything.
  if (is_live() && problem_.goal.max_slowdown > 4 * kUsualSafeStep) step = setting_within(4 * kUsualSafeStep);
  return step && may_try(*step) ? step : std::nullopt;
}

void Controller::choose_challenger() {
  Epoch& epoch = *epoch_;
  epoch.reviewed_at_s = epoch.age_s;
  tell_searcher_the_noise();
  const std::vector<Prospect> prospects = epoch.searcher->prospects();
  double to_beat = 0;
  for (const Prospect& prospect : prospects) {
    if (prospect.setting == held_) to_beat = std::max(to_beat, prospect.gain / std::max(0.5, prospect.chance_allowed));
  }
  const bool may_attempt = is_live() || epoch.rejected.size() < kMostAttempts;
  const Prospect* best = nullptr;
  double best_score = 0;
  for (const Prospect& prospect : prospects) {
    if (!may_attempt) break;
    // If it fails, what is held stays, so only the gain beyond that is at stake.
    const double improvement = prospect.gain - prospect.chance_allowed * to_beat;
    if (improvement < kLeastGain || prospect.setting == held_ || !may_try(prospect.setting)) continue;
    if (!is_safer_than_rejected(prospect)) continue;
    // A setting close to the limit takes long to prove. It waits until a better setting than the safe step can be held
    // in the meantime.
    if (is_live() && held_is_safe_step_ && epoch.close_call_bound &&
        worst_slowdown(prospect.setting) >= *epoch.close_call_bound)
      continue;
    // If the first candidate is rejected a safer one follows, so its risk of being too slow counts for less.
    const bool is_bold = epoch.rejected.empty() && prospect.was_tried && !is_live();
    const double score = improvement / (is_bold ? std::sqrt(prospect.chance_allowed) : 1) +
                         (prospect.setting == challenger_ ? kLeastGain : 0);
    if (score > best_score) best = &prospect, best_score = score;
  }
  challenger_ = best != nullptr ? std::optional(best->setting) : std::nullopt;
  const auto was_too_bold = [](const auto& entry) { return entry.second.decision != Decision::no_gain; };
  if (!challenger_ && !is_live() && std::ranges::any_of(epoch.rejected, was_too_bold)) challenger_ = safe_step();
}

Verdict Controller::verdict() const {
  const Epoch& epoch = *epoch_;
  const auto reference = epoch.searcher->reference();
  Verdict verdict{reference.value_or(Setting{}), std::nullopt, epoch.reasons};
  if (problem_.kind == TuningProblem::Kind::replay) {
    const Recording rows{.rows = exact_rows_, .default_setting = reference};
    const auto ranked = ranked_rows(rows, problem_.goal);
    if (ranked.empty()) return verdict;
    verdict.best = ranked.front()->setting;
    if (reference) verdict.effect = epoch.judge.exact_effect(*ranked.front(), rows.at_default());
    return verdict;
  }
  if (!reference) {
    if (const auto prospects = epoch.searcher->prospects(); !prospects.empty()) verdict.best = prospects[0].setting;
    return verdict;
  }
  verdict.effect = Effect{
      .energy_saving = epoch.judge.power_scatter().degrees_of_freedom > 0 ? std::optional(Estimate{}) : std::nullopt};
  if (has_confirmed()) {
    verdict.best = *held_;
    verdict.effect = epoch.judge.rule(case_of(*held_), {}).effect;
  }
  const auto was_unproven = [](const auto& entry) { return entry.second.decision == Decision::unproven; };
  if (time_is_fixed_) {
    verdict.inconclusive =
        "the job took as long at a much lower clock, so its time says nothing about its work. It may run for a fixed "
        "time, serve requests, or mostly wait for the CPU. Give it a fixed amount of work, or have it print the "
        "time of one and pass --time-regex";
  } else if (ran_out_of_time_) {
    verdict.inconclusive = "the time ran out";
  } else if (std::ranges::any_of(epoch.rejected, was_unproven) ||
             (!has_confirmed() && aim_below_limit() > problem_.goal.max_slowdown.value_or(INFINITY) / 2)) {
    verdict.inconclusive = "the runs varied too much to prove more";
  }
  return verdict;
}

}  // namespace wattune
