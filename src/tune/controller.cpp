// How the controller takes in what happened.
#include "tune/controller.hpp"

#include <cmath>

#include "base/statistics.hpp"
#include "base/units.hpp"

namespace wattune {
namespace {

constexpr std::size_t kSteadyBaseline = 3, kNoisyBaseline = 6;
// Above this deviation, three runs say too little about the noise.
constexpr double kSteadyDeviation = 0.009;

// A window is far from its level if it is off by this much, and by more than the noise can explain.
constexpr double kStalledRun = 0.1, kShiftedPace = 0.04, kShiftedPower = 0.08;
constexpr double kOutlierConfidence = 0.9995;
// A default that gets this much quicker, three times in a row, is doing less work.
constexpr double kLessWork = 0.2;
constexpr int kRunsToShowLessWork = 3;
// A cold run may stall, or try out kernels, for as long again as it works. A job that resumes has next to nothing left.
constexpr double kLeastShareOfColdWork = 0.25;

constexpr const char* kSameWorkRemedy =
    "Every run must do the same work. If the job resumes from a checkpoint or keeps its results, remove them before "
    "each run with --prepare CMD";

// Of the busiest GPU, since the first run may watch more GPUs than the job uses.
std::optional<double> busy_seconds(const Measurement& run) {
  std::optional<double> longest_s;
  for (const GpuReading& gpu : run.gpus) {
    if (gpu.busy_fraction && run.wall_s) longest_s = std::max(longest_s.value_or(0), *gpu.busy_fraction * *run.wall_s);
  }
  return longest_s;
}

// A watched job's limit is spent to its end, where the least error in the accounts would break it.
std::optional<double> spendable_slowdown(const TuningProblem& problem) {
  constexpr double kWatchedShare = 0.98;
  const auto& limit = problem.goal.max_slowdown;
  return limit && problem.kind == TuningProblem::Kind::watched ? std::optional(kWatchedShare * *limit) : limit;
}

Error default_failed(const Measurement& run) {
  if (!run.ok()) {
    return work_failed("the job failed at the default setting: {}",
                       run.detail.empty() ? kStatusNames.of(run.status) : run.detail);
  }
  if (run.time_s.value_or(0) <= 0) return work_failed("the run at the default setting gave no time above 0");
  return work_failed("the energy at the default setting is unknown; give the job more work, or use --objective time");
}

}  // namespace

Controller::Controller(TuningProblem problem)
    : problem_(std::move(problem)), ledger_(spendable_slowdown(problem_)), is_warm_(!problem_.starts_cold) {
  begin_epoch();
}

void Controller::begin_epoch() {
  epoch_.emplace(Epoch{problem_.make_searcher(), Judge(problem_.goal)});
  // Parameters may change the work itself, so their default is measured like any other setting.
  epoch_->has_baseline = problem_.kind == TuningProblem::Kind::replay || !epoch_->searcher->varies_only_knobs();
  held_ = challenger_ = std::nullopt;
  held_is_confirmed_ = false;
  held_is_safe_step_ = true;
}

std::size_t Controller::expected_runs(std::size_t budget) {
  return 1 + kSteadyBaseline + (budget > 1 ? budget - 1 + 4 : 0);
}

std::optional<Plan> Controller::next() {
  if (!plan_) {
    plan_ = is_watched() ? plan_watched() : is_live() ? plan_live() : plan_runs();
    // Each batch lands on other boards, and the finalists of a long search run long after their first runs.
    if (plan_ && (problem_.batch_size > 1 || (plan_->phase == Phase::search && plan_->on_one_board))) interrupt();
  }
  if (runs_left_ == 0U && plan_) ran_out_of_time_ = true;
  return runs_left_ == 0U ? std::nullopt : plan_;
}

void Controller::credit(double seconds) { ledger_.charge({}, seconds); }

bool Controller::observe(const Window& window) {
  if (runs_left_ > 0U) --*runs_left_;
  std::optional<Plan> rest = std::exchange(plan_, std::nullopt);
  const auto challenger = challenger_;
  const bool believed = take(window);
  if (!rest || is_live() || (challenger && challenger != challenger_)) return believed;
  // A batch has run by now, so what it lacks is made up by a later one.
  const auto planned = std::ranges::find(rest->settings, window.run.setting);
  if (planned != rest->settings.end() && (believed || problem_.batch_size > 1)) rest->settings.erase(planned);
  if (!rest->settings.empty()) plan_ = std::move(rest);
  return believed;
}

bool Controller::recall(const Window& window) {
  if (!is_a_result(window.run)) return false;
  // What ended the earlier tuning must not end this one before it has run.
  const bool failed = window.phase == Phase::warm_up ? !window.run.ok() : !is_usable(window.run, problem_.goal);
  if (failed && epoch_->searcher->varies_only_knobs() && window.run.setting == epoch_->searcher->reference())
    return false;
  if (window.phase == Phase::confirm && window.run.setting != epoch_->searcher->reference()) {
    // A confirmation before the end of the search only gave an early result when time ran out, so the search goes on.
    if (!challenger_ && !epoch_->search_is_over) epoch_->search_is_over = epoch_->searcher->is_done();
    challenger_ = window.run.setting;
  }
  const bool believed = take(window);
  events_.clear();
  return believed;
}

void Controller::interrupt() {
  epoch_->judge.interrupt();
  stretch_ = {};
}

bool Controller::take(const Window& window) {
  const Measurement& run = window.run;
  if (window.phase == Phase::warm_up) {
    if (!run.ok() && epoch_->searcher->varies_only_knobs()) throw default_failed(run);
    is_warm_ = true;
    cold_busy_s_ = busy_seconds(run);
    return true;
  }
  epoch_->tried.insert(run.setting);
  if (problem_.kind == TuningProblem::Kind::replay) {
    exact_rows_.emplace(run.setting, run);
    epoch_->searcher->tell(run, 1);
    return true;
  }
  if (is_live()) charge(window);
  if (!is_usable(run, problem_.goal)) return take_failure(window);
  if (!epoch_->has_baseline && run.setting != epoch_->searcher->reference()) end_baseline();
  if (!is_believable(window)) return false;
  epoch_->has_baseline ? take_believed(window) : take_baseline(window);
  return true;
}

void Controller::charge(const Window& window) {
  const Measurement& run = window.run;
  const double power_w = is_usable(run, problem_.goal) && run.energy_j ? problem_.goal.energy_j(run) / *run.time_s : 0;
  ledger_.charge(run.setting, window.held_s, power_w * window.held_s);
  revalue(run.setting);
  epoch_->age_s += window.held_s;
  if (window.phase == Phase::search || window.phase == Phase::confirm) epoch_->experiments_s += window.held_s;
  if (run.setting == stretch_.setting) stretch_.seconds += window.held_s;
  std::shift_left(latest_.begin(), latest_.end(), 1);
  latest_.back() = window;
}

void Controller::revalue(const Setting& setting) {
  if (setting == epoch_->searcher->reference() || setting.empty()) return;
  const double worst = worst_charge(setting);
  ledger_.revalue(setting, epoch_->judge.guess(case_of(setting), worst).value_or(Judge::Guess::unmeasured(worst)));
}

bool Controller::take_failure(const Window& window) {
  const Measurement& run = window.run;
  const bool only_knobs = epoch_->searcher->varies_only_knobs();
  if (only_knobs && run.setting == epoch_->searcher->reference()) throw default_failed(run);
  if (!epoch_->has_baseline) end_baseline();
  epoch_->searcher->tell(run, window.steps);
  epoch_->response.see(run, std::nullopt);
  // A run that was cut short was only slow; any other failure might be the job's own.
  check_default_ = only_knobs && run.status != Status::cut_short;
  stretch_ = {run.setting, Phase::search};
  epoch_->judge.interrupt();
  const std::string cause = run.detail.empty() ? kStatusNames.of(run.status) : std::string(split(run.detail, '\n')[0]);
  if (run.setting == challenger_ || run.setting == held_) {
    reject(run.setting, {Judge::Decision::no_gain, "it failed: " + cause});
  } else if (window.phase == Phase::confirm) {
    challenger_.reset();
  }
  return true;
}

bool Controller::is_believable(const Window& window) {
  const Setting& setting = window.run.setting;
  const auto set_aside = [&](std::string why) {
    if (!is_live()) events_.push_back({Event::Kind::set_aside, std::move(why) + ", so it is repeated."});
    return false;
  };
  if (window.disturbed) return set_aside("That run was suspended");
  if (!epoch_->has_baseline) return true;

  const auto threshold = [&](const Scatter& scatter, double least) {
    const double noise = scatter.deviation * std::sqrt(1.5 / window.steps);
    return std::max(least, scatter.degrees_of_freedom > 0 ? scatter.factor(kOutlierConfidence) * noise : INFINITY);
  };
  const Scatter time = epoch_->judge.time_scatter();
  LevelWatch::Thresholds thresholds{threshold(time, is_live() ? kShiftedPace : kStalledRun)};
  // Few runs give so wide a margin that even a plain stall would pass.
  if (!is_live()) thresholds.time = std::min(thresholds.time, std::max(kStalledRun, 6 * time.deviation));
  if (is_live()) thresholds.power = threshold(epoch_->judge.power_scatter(), kShiftedPower);
  const auto reference = epoch_->searcher->reference();
  const double default_s = epoch_->levels.time_s(reference.value_or(Setting{})).value_or(INFINITY);
  const double slowest_s = default_s * (1 + clock_bound(setting, epoch_->as_found).value_or(INFINITY));
  const Figures figures = epoch_->judge.figures_of(window.run);
  const LevelWatch::Finding finding = epoch_->levels.see(setting, figures, thresholds, slowest_s);
  if (finding.in_a_row == 0) return true;

  if (is_live()) {
    if (finding.in_a_row == 1 || problem_.takes_only_safe_steps) return finding.is_common;
    take_change(setting);
    return false;
  }
  if (setting == reference && finding.time_shift < -kLessWork && epoch_->searcher->varies_only_knobs()) {
    if (finding.in_a_row < kRunsToShowLessWork) return set_aside("That run was far quicker than the others");
    throw work_failed("the time at the default setting went from {:.3g} s to {:.3g} s. {}", default_s, figures.time_s,
                      kSameWorkRemedy);
  }
  if (finding.time_shift < 0 || finding.in_a_row > 1 || finding.is_common) return true;
  return set_aside(fmt::format("That run took {} longer than it should", percent_text(std::expm1(finding.time_shift))));
}

void Controller::take_baseline(const Window& window) {
  std::vector<Window>& baseline = epoch_->baseline;
  baseline.push_back(window);
  stretch_ = {window.run.setting, window.phase, 1};
  if (baseline.size() < kSteadyBaseline) return;
  epoch_->judge.choose_span(baseline);
  const auto log_time = [&](const Window& one) { return std::log(epoch_->judge.figures_of(one.run).time_s); };
  std::vector<double> log_times(baseline.size());
  std::ranges::transform(baseline, log_times.begin(), log_time);
  std::ranges::sort(log_times);
  // One stall among the first runs is left out. If there are two, stalls are a normal part of this job.
  const double lead = log_times.back() - log_times[log_times.size() - 2];
  const double spread = log_times[log_times.size() - 2] - log_times.front();
  if (!epoch_->dropped_a_stall && lead > kStalledRun && spread < std::max(kSteadyDeviation, is_live() ? lead / 5 : 0)) {
    baseline.erase(std::ranges::max_element(baseline, {}, log_time));
    epoch_->dropped_a_stall = true;
    return;
  }
  if (is_live() || baseline.size() >= kNoisyBaseline || stddev(log_times) <= kSteadyDeviation) end_baseline();
}

void Controller::end_baseline() {
  Epoch& epoch = *epoch_;
  if (epoch.baseline.empty()) return;
  epoch.has_baseline = true;
  epoch.judge.choose_span(epoch.baseline);
  std::vector<double> busy_s;
  for (const Window& window : epoch.baseline) {
    epoch.judge.add(window);
    epoch.levels.believe(window.run.setting, epoch.judge.figures_of(window.run));
    epoch.searcher->tell(epoch.judge.as_judged(window.run), window.steps);
    if (const auto seconds = busy_seconds(window.run)) busy_s.push_back(*seconds);
  }
  if (cold_busy_s_ && !busy_s.empty() && median(busy_s) < kLeastShareOfColdWork * *cold_busy_s_) {
    throw work_failed("the first run kept the GPU busy for {:.3g} s, but the next ones for only {:.3g} s. {}",
                      *cold_busy_s_, median(busy_s), kSameWorkRemedy);
  }
  const Window& last = epoch.baseline.back();
  Measurement typical = epoch.judge.as_judged(last.run);
  typical.time_s = epoch.levels.time_s(last.run.setting);
  epoch.response.see_default(typical);
  epoch.as_found = last.run.setting;
  for (const GpuReading& gpu : last.run.gpus) {
    if (gpu.core_mhz) epoch.as_found.emplace(kCoreMhz, *gpu.core_mhz);
    if (gpu.mem_mhz) epoch.as_found.emplace(kMemMhz, *gpu.mem_mhz);
    // Lighter work than that which named the default may run at a higher clock, from which every step down is larger.
    if (is_live() && gpu.core_mhz > number_in(epoch.as_found, kCoreMhz))
      epoch.as_found[kCoreMhz] = gpu.core_mhz.value();
  }
  if (is_live()) begin_live_search();
}

void Controller::take_believed(const Window& window) {
  Epoch& epoch = *epoch_;
  const Setting& setting = window.run.setting;
  const Measurement judged = epoch.judge.as_judged(window.run);
  epoch.judge.add(window);
  epoch.levels.believe(setting, epoch.judge.figures_of(window.run));
  epoch.searcher->tell(judged, window.steps);

  const bool is_default = setting == epoch.searcher->reference();
  if (is_default) check_default_ = false, epoch.default_seen_at_s = epoch.age_s;
  if (!is_default && !is_live() && epoch.searcher->varies_only_knobs())
    epoch.response.see(judged, case_of(setting).bound);
  if (window.phase == Phase::search && !is_live()) {
    // The search has gone on after a stopgap, so its result is confirmed afresh.
    held_ = challenger_ = std::nullopt;
    epoch.rejected.clear();
    epoch.reasons.clear();
  }

  const Stretch before = stretch_;
  if (setting != stretch_.setting || stretch_.windows == 0) stretch_ = {setting, window.phase, 0, window.held_s};
  ++stretch_.windows;
  if (is_live()) {
    for (const Setting& charged : is_default ? ledger_.open_settings() : std::vector{setting}) revalue(charged);
  }
  const bool closes_block =
      is_default && before.setting != setting && before.windows > 0 && before.phase != Phase::search;
  if (closes_block) rule_on(before.setting, before.seconds);
}

}  // namespace wattune
