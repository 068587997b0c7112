#include "drive/tuning_loop.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/units.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "drive/simulated_runner.hpp"

namespace wattune {
namespace {

// A run is far past the limit when it has taken this much longer than the limit allows.
constexpr double kCutShortFactor = 1.2;
// What a run costs beyond the job itself: waiting for the sensor, mostly.
constexpr double kOverheadS = 0.3;

}  // namespace

TuningLoop::TuningLoop(KnobProblem problem, bool cut_short, std::optional<double> deadline_s)
    : goal_(problem.goal),
      cut_short_(cut_short),
      deadline_s_(deadline_s),
      result_{.default_setting = problem.default_setting, .goal = problem.goal},
      search_(std::move(problem)) {}

void TuningLoop::recall(Phase phase, const Measurement& run) {
  remember(phase, run);
  search_.recall(phase, run);
}

TuningResult TuningLoop::finish(Runner& runner, const RunSink& on_run) {
  for (;;) {
    if (deadline_s_) {
      const double run_s = default_wall_s_ * (1 + goal_.max_slowdown.value_or(0.3)) + kOverheadS;
      search_.limit_runs(static_cast<std::size_t>(std::max(0.0, *deadline_s_ - monotonic_s()) / run_s));
    }
    const auto setting = search_.ask();
    if (!setting) break;
    const Phase phase = search_.phase();
    Measurement run = runner.run(trial_for(*setting));
    const bool out_of_time = run.status == Status::cut_short && deadline_s_ && monotonic_s() >= *deadline_s_;
    if (out_of_time) run.status = Status::interrupted;
    on_run(phase, run);
    remember(phase, run);
    show_run(result_.total_runs, phase, run);
    throw_if_interrupted();
    if (out_of_time) break;
    if (run.status == Status::device_lost) throw device_error("{}", run.detail);
    if (run.status == Status::interrupted) throw work_failed("{}; --resume continues the tuning", run.detail);
    search_.tell(run);
  }
  const Verdict verdict = search_.verdict();
  result_.best = verdict.best;
  result_.confirming_pairs = verdict.pairs;
  result_.slowdown = verdict.slowdown.value;
  result_.slowdown_error = verdict.slowdown.error;
  if (result_.runs.empty() || result_.runs.front().energy_j) {
    result_.energy_saving = verdict.energy_saving.value;
    result_.energy_saving_error = verdict.energy_saving.error;
  }
  result_.finished = search_.finished();
  return result_;
}

Trial TuningLoop::trial_for(const Setting& setting) const {
  Trial trial{setting};
  if (cut_short_ && goal_.max_slowdown && setting != result_.default_setting) {
    trial.cut_after_s = default_wall_s_ * (1 + *goal_.max_slowdown) * kCutShortFactor;
  }
  if (deadline_s_) {
    const double left_s = std::max(0.0, *deadline_s_ - monotonic_s());
    trial.cut_after_s = std::min(trial.cut_after_s.value_or(left_s), left_s);
  }
  return trial;
}

void TuningLoop::remember(Phase phase, const Measurement& run) {
  ++result_.total_runs;
  result_.device = run.device;
  result_.workload = run.workload;
  result_.origin = run.origin;
  if (run.ok() && run.setting == result_.default_setting) default_wall_s_ = run.wall_s.value_or(0);
  if (phase != Phase::warm_up && run.status != Status::interrupted) result_.runs.push_back(run);
}

void show_run(std::size_t number, Phase phase, const Measurement& run) {
  constexpr Names<Phase, 4> kLabels{"", {"warm-up", "default", "search", "confirm"}};
  const std::string outcome = run.ok()
                                  ? fmt::format("{:>9}  {:>9}", duration_text(run.time_s), energy_text(run.energy_j))
                                  : kStatusNames.of(run.status);
  note("run {:>2}  {:<8} {:<14} {}", number, kLabels.of(phase), to_text(run.setting), outcome);
}

TuningResult simulate_tuning(const std::string& workload, const TuningPlan& plan) {
  SimulatedRunner runner(simulated_job(workload), plan.seed);
  note("Simulating about {} runs of {}. No real GPU is used, and nothing is stored.",
       ConfirmedSearch::expected_runs(plan.knob_budget()), workload);
  TuningLoop loop(
      {SimulatedRunner::settings(), SimulatedRunner::default_setting(), plan.goal, plan.knob_budget(), plan.seed},
      plan.cut_short, std::nullopt);
  return loop.finish(runner, [](Phase, const Measurement&) {});
}

}  // namespace wattune
