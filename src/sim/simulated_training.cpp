#include "sim/simulated_training.hpp"

#include <cmath>

#include "live/job_driver.hpp"
#include "rerun/run_driver.hpp"

namespace wattune {

TrainingTruth run_training(const TrainingPlan& plan, SimulatedGpu& gpu, const std::function<void()>& tick,
                           const std::function<void(std::string_view)>& print) {
  constexpr double kSliceS = 0.01, kCheckpointS = 2;
  constexpr int kEvaluationSteps = 50;
  TrainingTruth truth;
  double next_tick_s = 0;
  const auto tick_if_due = [&] {
    if (gpu.glance().t_s < next_tick_s) return;
    next_tick_s += WatchDriver::kTickS;
    tick();
  };
  const auto work = [&](const WorkCurve& curve, double default_s) {
    truth.default_s += default_s;
    truth.default_j += default_s * curve.at(curve.top_mhz()).power_w;
    for (double left_s = default_s; left_s > 1e-9; tick_if_due()) {
      const WorkCurve::Point& point = curve.at(gpu.mhz());
      const double seconds = std::min(kSliceS, left_s * point.time);
      gpu.work(seconds, point);
      truth.seconds += seconds;
      truth.joules += seconds * point.power_w;
      left_s -= seconds / point.time;
    }
    if (truth.default_s > 30) truth.worst_slowdown = std::max(truth.worst_slowdown, truth.slowdown());
  };
  const auto print_bar = [&](int done, int total) {
    print(fmt::format("\r{:3}%|####      | {}/{} [00:10<00:10]", 100 * done / total, done, total));
  };

  const int steps = static_cast<int>(std::lround(plan.seconds / plan.step_s));
  for (int step = 1; step <= steps; ++step) {
    const double size = (1 + plan.drift * step / steps) * std::exp(plan.jitter * gpu.gaussian());
    work(plan.stages.at((step - 1) * plan.stages.size() / steps), plan.step_s * size);
    if (plan.print_every > 0 && step % plan.print_every == 0) print_bar(step, steps);
    if (plan.pause_every == 0 || step % plan.pause_every != 0) continue;
    for (int done = 1; plan.evaluation && done <= kEvaluationSteps; ++done) {
      work(*plan.evaluation, 0.1);
      if (plan.print_every > 0) print_bar(done, kEvaluationSteps);
    }
    for (const double end_s = gpu.glance().t_s + kCheckpointS; !plan.evaluation && gpu.glance().t_s < end_s;
         tick_if_due())
      gpu.rest(kSliceS);
  }
  return truth;
}

std::pair<TrainingTruth, DriverStatus> tune_training(const TrainingPlan& plan, const Goal& goal,
                                                     const TickSink& watch) {
  // On a real card, the first moments go to finding the job's GPUs and any lock on them.
  constexpr double kPreparationS = 2;
  const std::vector<Setting> settings = plan.stages.front().settings();
  SimulatedGpu gpu(plan.stages.front().top_mhz(), plan.has_dram_activity, plan.seed);
  PrintedProgress printed;
  JobDriver driver(
      knob_tuning(TuningProblem::Kind::watched, settings, settings.front(), {.goal = goal, .seed = plan.seed}, {}), gpu,
      SimulatedGpu::kDelays, &printed, kPreparationS);
  const auto tick = [&] {
    gpu.glance().t_s < kPreparationS ? void(printed.follow(WatchDriver::kTickS)) : driver.tick(gpu.glance());
    if (watch) watch(gpu, driver);
  };
  const TrainingTruth truth =
      run_training(plan, gpu, tick, [&](std::string_view text) { printed.add(2, text, gpu.glance().t_s); });
  return {truth, driver.status()};
}

}  // namespace wattune
