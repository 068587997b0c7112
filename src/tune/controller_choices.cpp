// How the controller chooses which setting to confirm, and what it makes of the judge's rulings.
#include <cmath>

#include "base/units.hpp"
#include "tune/controller.hpp"
#include "tune/parameter_choice.hpp"

namespace wattune {
namespace {

using Decision = Judge::Decision;

// A block is four runs: default, candidate, candidate, default (ABBA order).
constexpr std::size_t kMostBlocks = 6;
// After this many candidates have failed, only the step that needs no evidence is left.
constexpr std::size_t kMostAttempts = 3;
// Where the user set no limit, the step that is taken without evidence.
constexpr double kUsualSafeStep = 0.05;
constexpr std::size_t kMostReasons = 20;

}  // namespace

Judge::Case Controller::case_of(const Setting& setting) const {
  return {setting, searcher_->reference().value(), clock_bound(setting, as_found_)};
}

double Controller::aim_below_limit() const { return judge_.room_needed(2 * kMostBlocks); }

void Controller::tell_searcher_the_noise() {
  const Judge& judge = judge_;
  searcher_->expect_noise({judge.time_scatter().deviation, judge.power_scatter().deviation}, aim_below_limit());
}

void Controller::rule_on_candidate() {
  const Judge::Ruling ruling = judge_.rule(case_of(candidate_.value()), kMostBlocks);
  if (ruling.decision == Decision::undecided) return;
  if (ruling.decision != Decision::accepted) return reject_candidate(ruling);
  confirmed_ = std::exchange(candidate_, std::nullopt);
}

void Controller::reject_candidate(const Judge::Ruling& ruling) {
  const Setting setting = std::exchange(candidate_, std::nullopt).value();
  rejected_[setting] = {ruling.decision, ruling.effect.slowdown.value};
  reasons_.push_back({setting, ruling.reason, ruling.decision != Decision::unproven});
  if (reasons_.size() > kMostReasons) reasons_.erase(reasons_.begin());
  events_.push_back({Event::Kind::rejected, fmt::format("{} is rejected: {}.", to_text(setting), ruling.reason)});
}

bool Controller::may_try(const Setting& setting) const {
  const auto& tried = tried_;
  const bool is_within_budget = tried.contains(setting) || tried.size() < problem_.most_settings.value_or(SIZE_MAX);
  return is_within_budget && !rejected_.contains(setting);
}

bool Controller::is_safer_than_rejected(const Prospect& prospect) const {
  if (!problem_.goal.max_slowdown) return true;
  const auto bound = clock_bound(prospect.setting, as_found_);
  if (bound && problem_.goal.allows(*bound)) return true;
  const double aim = *problem_.goal.max_slowdown - aim_below_limit();
  return std::ranges::all_of(rejected_, [&](const auto& entry) {
    const auto& [setting, rejected] = entry;
    if (rejected.decision == Decision::no_gain || rejected.slowdown <= aim) return true;
    const auto its_bound = clock_bound(setting, as_found_);
    const bool is_same_knob = bound && its_bound && number_in(setting, kMemMhz) == number_in(prospect.setting, kMemMhz);
    // A job's time curves upwards as a clock falls, so part of the step costs at most that part of the slowdown.
    return is_same_knob ? *bound * rejected.slowdown <= *its_bound * aim : prospect.slowdown < rejected.slowdown;
  });
}

// The lowest core clock that can slow the job by no more than this, with the other knobs as found.
std::optional<Setting> Controller::setting_within(double bound) const {
  std::optional<Setting> lowest;
  double its_bound = 0;
  for (const Setting& setting : searcher_->knob_settings()) {
    if (setting == searcher_->reference()) continue;
    const auto own = clock_bound(setting, as_found_);
    const auto mem_mhz = number_in(setting, kMemMhz);
    if (own > its_bound && own <= bound + 1e-12 && (!mem_mhz || mem_mhz == number_in(as_found_, kMemMhz)))
      lowest = setting, its_bound = *own;
  }
  return lowest;
}

// A step so small that the clock's bound alone keeps the limit.
std::optional<Setting> Controller::safe_step() const {
  if (problem_.goal.objective != Objective::energy) return std::nullopt;
  const auto step = setting_within(problem_.goal.max_slowdown.value_or(kUsualSafeStep));
  return step && may_try(*step) ? step : std::nullopt;
}

void Controller::choose_candidate() {
  tell_searcher_the_noise();
  const std::vector<Prospect> prospects =
      rejected_.size() < kMostAttempts ? searcher_->prospects() : std::vector<Prospect>{};
  const Prospect* best = nullptr;
  double best_score = 0;
  for (const Prospect& prospect : prospects) {
    if (prospect.gain < kLeastGain || !may_try(prospect.setting) || !is_safer_than_rejected(prospect)) continue;
    // If the first candidate is rejected a safer one follows, so its risk of being too slow counts for less.
    const bool is_bold = rejected_.empty() && prospect.was_tried;
    const double score = prospect.gain / (is_bold ? std::sqrt(prospect.chance_allowed) : 1);
    if (score > best_score) best = &prospect, best_score = score;
  }
  candidate_ = best != nullptr ? std::optional(best->setting) : std::nullopt;
  const auto was_too_bold = [](const auto& entry) { return entry.second.decision != Decision::no_gain; };
  if (!candidate_ && std::ranges::any_of(rejected_, was_too_bold)) candidate_ = safe_step();
}

Verdict Controller::verdict() const {
  const auto reference = searcher_->reference();
  Verdict verdict{reference.value_or(Setting{}), std::nullopt, reasons_};
  if (problem_.kind == TuningProblem::Kind::replay) {
    const Recording rows{.rows = exact_rows_, .default_setting = reference};
    const auto ranked = ranked_rows(rows, problem_.goal);
    if (ranked.empty()) return verdict;
    verdict.best = ranked.front()->setting;
    if (reference) verdict.effect = judge_.exact_effect(*ranked.front(), rows.at_default());
    return verdict;
  }
  if (!reference) {
    if (const auto prospects = searcher_->prospects(); !prospects.empty()) verdict.best = prospects[0].setting;
    return verdict;
  }
  verdict.effect =
      Effect{.energy_saving = judge_.power_scatter().degrees_of_freedom > 0 ? std::optional(Estimate{}) : std::nullopt};
  if (confirmed_) {
    verdict.best = *confirmed_;
    verdict.effect = judge_.rule(case_of(*confirmed_), {}).effect;
  }
  const auto was_unproven = [](const auto& entry) { return entry.second.decision == Decision::unproven; };
  if (time_is_fixed_) {
    verdict.inconclusive =
        "the job took as long at a much lower clock, so its time says nothing about its work. It may run for a fixed "
        "time, serve requests, or mostly wait for the CPU. Give it a fixed amount of work, or have it print the "
        "time of one and pass --time-regex";
  } else if (ran_out_of_time_) {
    verdict.inconclusive = "the time ran out";
  } else if (std::ranges::any_of(rejected_, was_unproven) ||
             (!confirmed_ && aim_below_limit() > problem_.goal.max_slowdown.value_or(INFINITY) / 2)) {
    verdict.inconclusive = "the runs varied too much to prove more";
  }
  return verdict;
}

}  // namespace wattune
