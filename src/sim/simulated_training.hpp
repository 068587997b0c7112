#pragma once

#include <functional>

#include "base/goal.hpp"
#include "sim/simulated_gpu.hpp"

namespace wattune {

// A training job for the simulated GPU.
struct TrainingPlan {
  std::vector<WorkCurve> stages;  // one after the other, for equal numbers of steps
  double seconds = 180;           // of work at the default
  double step_s = 0.15, jitter = 0.03;
  double drift = 0;                     // how much longer the last step is than the first
  int print_every = 0;                  // steps; 0 for a silent job
  int pause_every = 0;                  // steps between checkpoints, which idle for 2 s, or evaluations
  std::optional<WorkCurve> evaluation;  // takes 5 s, and has a progress bar of its own
  bool has_dram_activity = false;
  std::uint64_t seed = 0;
};

// What happened, and what the same job would have taken at the default.
struct TrainingTruth {
  double seconds = 0, joules = 0, default_s = 0, default_j = 0;
  double worst_slowdown = 0;  // at any moment after the first 30 s at which the job might have ended

  double saving() const { return 1 - joules / default_j; }
  double slowdown() const { return seconds / default_s - 1; }
};

// Runs the job. `tick` is called as often as a driver wants, and `print` gets the job's output.
TrainingTruth run_training(const TrainingPlan& plan, SimulatedGpu& gpu, const std::function<void()>& tick,
                           const std::function<void(std::string_view)>& print);

// Runs it under the real driver.
std::pair<TrainingTruth, DriverStatus> tune_training(const TrainingPlan& plan, const Goal& goal,
                                                     const TickSink& watch = {});

}  // namespace wattune
