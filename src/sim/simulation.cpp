#include "sim/simulation.hpp"

#include "live/watch_tally.hpp"
#include "os/host.hpp"
#include "sim/simulated_server.hpp"
#include "sim/simulated_training.hpp"

namespace wattune {

SimulatedWatch simulate_watch(const std::string& name, const Goal& goal, const std::vector<LatencyTarget>& targets) {
  constexpr double kLengthS = 600;
  WatchTally tally({.id = random_token(),
                    .workload = name,
                    .device = "a simulated GPU",
                    .started_at = utc_now(),
                    .origin = Origin::simulated,
                    .goal = goal});
  const TickSink watch = [&](const SimulatedGpu& gpu, const WatchDriver& driver) {
    tally.update(driver.status());
    tally.add(gpu.glance());
  };
  if (name != "server") {
    const TrainingPlan plan{
        .stages = {WorkCurve::simulated(name)}, .seconds = kLengthS, .print_every = 1, .pause_every = 1000};
    const TrainingTruth truth = tune_training(plan, goal, watch).first;
    const WatchRecord record = tally.record();
    // The checkpoints take as long at any clock.
    const double paused_s = record.time_s - truth.seconds, paused_j = record.energy_j.value() - truth.joules;
    return {record, 1 - *record.energy_j / (truth.default_j + paused_j),
            record.time_s / (truth.default_s + paused_s) - 1};
  }
  const ServingPlan plan = ServingPlan::simulated({1, 4, 2}, kLengthS / 3, 0);
  const ServingTruth truth = tune_serving(plan, {targets, goal.max_slowdown}, watch).first;
  const ServingTruth at_default = serve_at(plan, plan.iterations.begin()->second.curve.top_mhz());
  SimulatedWatch result{tally.record(), 1 - truth.joules / at_default.joules};
  for (const auto& [kind, latencies] : truth.latencies)
    result.true_slowdown = std::max(result.true_slowdown, truth.mean_s(kind) / at_default.mean_s(kind) - 1);
  return result;
}

}  // namespace wattune
