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

// A run is far from its level if it is off by this much, and by more than the noise can explain.
constexpr double kStalledRun = 0.1;
constexpr double kOutlierConfidence = 0.9995;
// However few runs there are, one that is off by this many times their scatter has stalled.
constexpr double kPlainStall = 6;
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

double idle_seconds(const Measurement& run) {
  const auto busy_s = busy_seconds(run);
  return busy_s ? run.wall_s.value() - *busy_s : 0;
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

// Parameters may change the work itself, so their default is measured like any other setting.
Controller::Controller(TuningProblem problem)
    : problem_(std::move(problem)),
      searcher_(problem_.make_searcher()),
      judge_(problem_.goal),
      is_warm_(!problem_.starts_cold),
      has_baseline_(problem_.kind == TuningProblem::Kind::replay || !searcher_->varies_only_knobs()) {}

std::size_t Controller::expected_runs(std::size_t budget) {
  return 1 + kSteadyBaseline + (budget > 1 ? budget - 1 + 4 : 0);
}

std::optional<Plan> Controller::next() {
  if (!plan_) {
    plan_ = plan_runs();
    // Each batch lands on other boards, and the finalists of a long search run long after their first runs.
    if (plan_ && (problem_.batch_size > 1 || (plan_->phase == Phase::search && plan_->on_one_board))) interrupt();
  }
  if (runs_left_ == 0U && plan_) ran_out_of_time_ = true;
  return runs_left_ == 0U ? std::nullopt : plan_;
}

bool Controller::observe(const TakenRun& taken) {
  if (runs_left_ > 0U) --*runs_left_;
  std::optional<Plan> rest = std::exchange(plan_, std::nullopt);
  const auto candidate = candidate_;
  const bool believed = take(taken);
  if (!rest || (candidate && candidate != candidate_)) return believed;
  // A batch has run by now, so what it lacks is made up by a later one.
  const auto planned = std::ranges::find(rest->settings, taken.run.setting);
  if (planned != rest->settings.end() && (believed || problem_.batch_size > 1)) rest->settings.erase(planned);
  if (!rest->settings.empty()) plan_ = std::move(rest);
  return believed;
}

bool Controller::recall(const TakenRun& taken) {
  if (!is_a_result(taken.run)) return false;
  // What ended the earlier tuning must not end this one before it has run.
  const bool failed = taken.phase == Phase::warm_up ? !taken.run.ok() : !is_usable(taken.run, problem_.goal);
  if (failed && searcher_->varies_only_knobs() && taken.run.setting == searcher_->reference()) return false;
  if (taken.phase == Phase::confirm && taken.run.setting != searcher_->reference()) {
    // A confirmation before the end of the search only gave an early result when time ran out, so the search goes on.
    if (!candidate_ && !search_is_over_) search_is_over_ = searcher_->is_done();
    candidate_ = taken.run.setting;
  }
  const bool believed = take(taken);
  events_.clear();
  return believed;
}

void Controller::interrupt() {
  judge_.interrupt();
  stretch_ = {};
}

bool Controller::take(const TakenRun& taken) {
  const Measurement& run = taken.run;
  if (taken.phase == Phase::warm_up) {
    if (!run.ok() && searcher_->varies_only_knobs()) throw default_failed(run);
    is_warm_ = true;
    cold_busy_s_ = busy_seconds(run);
    return true;
  }
  tried_.insert(run.setting);
  if (problem_.kind == TuningProblem::Kind::replay) {
    exact_rows_.emplace(run.setting, run);
    searcher_->tell(run);
    return true;
  }
  if (!is_usable(run, problem_.goal)) return take_failure(taken);
  if (!has_baseline_ && run.setting != searcher_->reference()) end_baseline();
  if (!is_believable(taken)) return false;
  has_baseline_ ? take_believed(taken) : take_baseline(taken);
  return true;
}

bool Controller::take_failure(const TakenRun& taken) {
  const Measurement& run = taken.run;
  const bool only_knobs = searcher_->varies_only_knobs();
  if (only_knobs && run.setting == searcher_->reference()) throw default_failed(run);
  if (!has_baseline_) end_baseline();
  searcher_->tell(run);
  response_.see(run, std::nullopt);
  // A run that was cut short was only slow; any other failure might be the job's own.
  check_default_ = only_knobs && run.status != Status::cut_short;
  stretch_ = {run.setting, Phase::search};
  judge_.interrupt();
  const std::string cause = run.detail.empty() ? kStatusNames.of(run.status) : std::string(split(run.detail, '\n')[0]);
  if (run.setting == candidate_) {
    reject_candidate({Judge::Decision::no_gain, "it failed: " + cause});
  } else if (taken.phase == Phase::confirm) {
    candidate_.reset();
  }
  return true;
}

bool Controller::is_believable(const TakenRun& taken) {
  const Setting& setting = taken.run.setting;
  const auto set_aside = [&](std::string why) {
    events_.push_back({Event::Kind::set_aside, std::move(why) + ", so it is repeated."});
    return false;
  };
  if (taken.was_suspended) return set_aside("That run was suspended");
  if (!has_baseline_) return true;

  const Scatter time = judge_.time_scatter();
  const double by_noise = time.degrees_of_freedom > 0 ? time.factor(kOutlierConfidence) * std::sqrt(1.5) : INFINITY;
  // Few runs give so wide a margin that even a plain stall would pass.
  const double threshold = std::max(kStalledRun, std::min(by_noise, kPlainStall) * time.deviation);
  const auto reference = searcher_->reference();
  const double default_s = levels_.time_s(reference.value_or(Setting{})).value_or(INFINITY);
  const Figures figures = judge_.figures_of(taken.run);
  double slowest_s = default_s * (1 + clock_bound(setting, as_found_).value_or(INFINITY));
  // A lower clock makes the GPU work for longer, but never makes it wait for longer.
  if (const double waited_s = idle_seconds(taken.run) - default_idle_s_; waited_s > 0 && searcher_->varies_only_knobs())
    slowest_s =
        std::min(slowest_s, std::max(default_s, figures.time_s * (1 - waited_s / taken.run.wall_s.value_or(INFINITY))));
  const LevelWatch::Finding finding = levels_.see(setting, figures.time_s, threshold, slowest_s);
  if (finding.in_a_row == 0) return true;

  if (setting == reference && finding.time_shift < -kLessWork && searcher_->varies_only_knobs()) {
    if (finding.in_a_row < kRunsToShowLessWork) return set_aside("That run was far quicker than the others");
    throw work_failed("the time at the default setting went from {:.3g} s to {:.3g} s. {}", default_s, figures.time_s,
                      kSameWorkRemedy);
  }
  if (finding.time_shift < 0 || finding.in_a_row > 1 || finding.is_common) return true;
  return set_aside(fmt::format("That run took {} longer than it should", percent_text(std::expm1(finding.time_shift))));
}

void Controller::take_baseline(const TakenRun& taken) {
  std::vector<TakenRun>& baseline = baseline_;
  baseline.push_back(taken);
  stretch_ = {taken.run.setting, taken.phase, 1};
  if (baseline.size() < kSteadyBaseline) return;
  judge_.choose_span(baseline);
  const auto log_time = [&](const TakenRun& one) { return std::log(judge_.figures_of(one.run).time_s); };
  std::vector<double> log_times(baseline.size());
  std::ranges::transform(baseline, log_times.begin(), log_time);
  std::ranges::sort(log_times);
  // One stall among the first runs is left out. If there are two, stalls are a normal part of this job.
  const double lead = log_times.back() - log_times[log_times.size() - 2];
  const double spread = log_times[log_times.size() - 2] - log_times.front();
  if (!dropped_a_stall_ && lead > kStalledRun && spread < std::max(kSteadyDeviation, lead / kPlainStall)) {
    baseline.erase(std::ranges::max_element(baseline, {}, log_time));
    dropped_a_stall_ = true;
    return;
  }
  if (baseline.size() >= kNoisyBaseline || stddev(log_times) <= kSteadyDeviation) end_baseline();
}

void Controller::end_baseline() {
  if (baseline_.empty()) return;
  has_baseline_ = true;
  judge_.choose_span(baseline_);
  std::vector<double> busy_s, idle_s;
  for (const TakenRun& taken : baseline_) {
    judge_.add(taken);
    levels_.believe(taken.run.setting, judge_.figures_of(taken.run).time_s);
    searcher_->tell(judge_.as_judged(taken.run));
    if (const auto seconds = busy_seconds(taken.run)) busy_s.push_back(*seconds);
    idle_s.push_back(idle_seconds(taken.run));
  }
  default_idle_s_ = median(idle_s);
  if (cold_busy_s_ && !busy_s.empty() && median(busy_s) < kLeastShareOfColdWork * *cold_busy_s_) {
    throw work_failed("the first run kept the GPU busy for {:.3g} s, but the next ones for only {:.3g} s. {}",
                      *cold_busy_s_, median(busy_s), kSameWorkRemedy);
  }
  const TakenRun& last = baseline_.back();
  Measurement typical = judge_.as_judged(last.run);
  typical.time_s = levels_.time_s(last.run.setting);
  response_.see_default(typical);
  as_found_ = last.run.setting;
  for (const GpuReading& gpu : last.run.gpus) {
    if (gpu.core_mhz) as_found_.emplace(kCoreMhz, *gpu.core_mhz);
    if (gpu.mem_mhz) as_found_.emplace(kMemMhz, *gpu.mem_mhz);
  }
}

void Controller::take_believed(const TakenRun& taken) {
  const Setting& setting = taken.run.setting;
  const Measurement judged = judge_.as_judged(taken.run);
  judge_.add(taken);
  levels_.believe(setting, judge_.figures_of(taken.run).time_s);
  searcher_->tell(judged);

  const bool is_default = setting == searcher_->reference();
  if (is_default) check_default_ = false;
  if (!is_default && searcher_->varies_only_knobs()) response_.see(judged, case_of(setting).bound);
  if (taken.phase == Phase::search) {
    // The search has gone on after a stopgap, so its result is confirmed afresh.
    confirmed_ = candidate_ = std::nullopt;
    rejected_.clear();
    reasons_.clear();
  }

  const Stretch before = stretch_;
  if (setting != stretch_.setting || stretch_.runs == 0) stretch_ = {setting, taken.phase};
  ++stretch_.runs;
  const bool closes_block = is_default && before.setting != setting && before.runs > 0 && before.phase != Phase::search;
  if (closes_block && before.setting == candidate_) rule_on_candidate();
}

}  // namespace wattune
