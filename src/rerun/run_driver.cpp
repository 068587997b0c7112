#include "rerun/run_driver.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/units.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/simulated_runner.hpp"

namespace wattune {
namespace {

// A run is far past the limit when it has taken this much longer than the limit allows.
constexpr double kCutShortFactor = 1.2;
// What a run costs beyond the job itself: waiting for the sensor, mostly.
constexpr double kOverheadS = 0.3;

}  // namespace

TuningProblem knob_tuning(TuningProblem::Kind kind, std::vector<Setting> candidates, Setting as_found,
                          const TuningPlan& plan, std::vector<Recording> prior) {
  const KnobProblem knobs{std::move(candidates),
                          std::move(as_found),
                          plan.goal,
                          plan.knob_budget(),
                          plan.seed,
                          std::move(prior),
                          kind != TuningProblem::Kind::replay};
  return {.kind = kind,
          .goal = plan.goal,
          .make_searcher = [knobs] { return std::make_unique<KnobSearch>(knobs); },
          .most_settings = plan.budget,
          .starts_cold = kind == TuningProblem::Kind::runs};
}

RunDriver::RunDriver(TuningProblem problem, Options options)
    : options_(options), result_{.goal = problem.goal}, controller_(std::move(problem)) {}

void RunDriver::recall(Phase phase, const Measurement& run) {
  const TakenRun taken = taken_as(phase, run);
  remember(taken, controller_.recall(taken));
}

bool RunDriver::is_out_of_time() const { return options_.deadline_s && monotonic_s() >= *options_.deadline_s; }

TuningResult RunDriver::finish(Runner& runner, const RunSink& on_run) {
  controller_.interrupt();
  for (;;) {
    if (options_.deadline_s) {
      const double usual_s = default_wall_s_ > 0 ? default_wall_s_ : longest_wall_s_;
      const double run_s = usual_s * (1 + result_.goal.max_slowdown.value_or(0.3)) + kOverheadS;
      const double runs_at_once = static_cast<double>(runner.batch_size());
      controller_.limit_runs(std::max(0.0, *options_.deadline_s - monotonic_s()) / run_s * runs_at_once);
    }
    const auto plan = controller_.next();
    if (!plan) break;
    runner.run_batch(trials_for(*plan, runner.batch_size()), plan->on_one_board,
                     [&](Measurement run) { take(plan->phase, std::move(run), on_run); });
  }
  result_.take(controller_.verdict());
  result_.default_setting = controller_.reference();
  result_.finished = controller_.finished();
  return result_;
}

std::vector<Trial> RunDriver::trials_for(const Plan& plan, std::size_t batch_size) const {
  std::vector<Trial> trials;
  for (const Setting& setting : plan.settings) {
    Trial& trial = trials.emplace_back(Trial{setting, std::nullopt, plan.phase});
    const auto limit = result_.goal.max_slowdown;
    if (options_.cut_short && limit && setting != controller_.reference())
      trial.cut_after_s = default_wall_s_ * (1 + *limit) * kCutShortFactor;
    if (options_.deadline_s) {
      const double left_s = std::max(0.0, *options_.deadline_s - monotonic_s());
      trial.cut_after_s = std::min(trial.cut_after_s.value_or(left_s), left_s);
    }
    // One run at a time lets the controller change its plan after each.
    if (batch_size == 1) break;
  }
  return trials;
}

void RunDriver::take(Phase phase, Measurement run, const RunSink& on_run) {
  const bool was_ended_by_deadline = run.status == Status::cut_short && is_out_of_time();
  if (was_ended_by_deadline) run.status = Status::interrupted;
  if (on_run) on_run(phase, run);
  if (options_.shows_progress) show_run(result_.total_runs + 1, phase, run);
  throw_if_interrupted();
  if (run.status == Status::device_lost) throw device_error("{}", run.detail);
  if (run.status == Status::interrupted && !was_ended_by_deadline)
    throw work_failed("{}; --resume continues the tuning", run.detail);
  const TakenRun taken = taken_as(phase, std::move(run));
  remember(taken, !was_ended_by_deadline && controller_.observe(taken));
  for (const Event& event : controller_.take_events()) {
    if (options_.shows_progress) note("        {}", event.text);
  }
}

// On a cluster, a run comes with what an agreed setting took on its board, and is scaled as if on the first board.
TakenRun RunDriver::taken_as(Phase phase, Measurement run) {
  for (const auto& [name, figure] : {std::pair{kAnchorTime, &run.time_s}, {kAnchorEnergy, &run.energy_j}}) {
    if (*figure && run.counters.contains(name))
      **figure *= first_anchor_.emplace(name, run.counters[name]).first->second / run.counters[name];
  }
  const bool was_suspended = run.counters.contains(kSuspended);
  return {.phase = phase, .run = std::move(run), .was_suspended = was_suspended};
}

void RunDriver::remember(const TakenRun& taken, bool is_believed) {
  const Measurement& run = taken.run;
  ++result_.total_runs;
  if (!is_believed) return;
  result_.device = run.device;
  result_.workload = run.workload;
  result_.origin = run.origin;
  longest_wall_s_ = std::max(longest_wall_s_, run.wall_s.value_or(0));
  if (options_.deadline_s || options_.cut_short) {
    if (run.ok() && run.setting == controller_.reference()) default_wall_s_ = run.wall_s.value_or(0);
  }
  if (taken.phase != Phase::warm_up) result_.runs.push_back(run);
}

void show_run(std::size_t number, Phase phase, const Measurement& run) {
  constexpr Names<Phase, 5> kLabels{"", {"warm-up", "default", "search", "confirm", "hold"}};
  const std::string outcome = run.ok()
                                  ? fmt::format("{:>9}  {:>9}", duration_text(run.time_s), energy_text(run.energy_j))
                                  : kStatusNames.of(run.status);
  note("run {:>2}  {:<8} {:<14} {}", number, kLabels.of(phase), setting_text(run.setting), outcome);
}

TuningResult simulate_tuning(const std::string& workload, const TuningPlan& plan) {
  SimulatedRunner runner(simulated_job(workload), plan.seed);
  note("Simulating about {} runs of {}. No real GPU is used, and nothing is stored.",
       Controller::expected_runs(plan.knob_budget()), workload);
  return RunDriver(knob_tuning(TuningProblem::Kind::runs, SimulatedRunner::settings(),
                               SimulatedRunner::default_setting(), plan, {}),
                   {.cut_short = plan.cut_short})
      .finish(runner);
}

}  // namespace wattune
