#include "sim/simulation.hpp"

#include "live/record/trace.hpp"
#include "os/host.hpp"
#include "sim/scene.hpp"
#include "sim/simulated_server.hpp"

namespace wattune {
namespace {

constexpr double kSimulatedS = 600;

SimulatedWatch simulate_job(const std::string& name, const Goal& goal, const WindowSink& on_window) {
  const JobPhase steps{std::make_shared<const WorkCurve>(WorkCurve::simulated(name)), kSimulatedS / 4};
  const JobPhase checkpoint{.seconds = 2, .step_s = 2, .is_pause = true};
  const SceneResult result = play(
      {.jobs = {{.phases = {steps, checkpoint}, .seconds = kSimulatedS, .print_every = 1}}, .goal = goal}, on_window);
  return {result.record, result.saving(), result.slowdown};
}

SimulatedWatch simulate_server(const ServerGoal& goal, const WindowSink& on_window) {
  const ServingResult result = tune_serving({ServingPlan::simulated({1, 4, 2}, kSimulatedS / 3, 0), goal}, on_window);
  return {result.record, result.saving(), result.slowdown()};
}

}  // namespace

SimulatedWatch simulate_watch(const std::string& name, const Goal& goal, const std::vector<LatencyTarget>& targets,
                              const std::function<void(const std::string& line)>& trace) {
  const WindowSink on_window = [&](const LiveTuner& tuner) {
    if (trace)
      trace(trace_line(tuner, tuner.lanes().front(), tuner.choices().front(), {0}, 0, [](Source) { return "step N"; }));
  };
  SimulatedWatch result =
      name == "server" ? simulate_server({targets, goal.max_slowdown}, on_window) : simulate_job(name, goal, on_window);
  result.record.id = random_token();
  result.record.workload = name;
  result.record.device = "a simulated GPU";
  result.record.started_at = utc_now();
  return result;
}

}  // namespace wattune
