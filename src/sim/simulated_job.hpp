#pragma once

#include <functional>
#include <memory>

#include "sim/simulated_gpu.hpp"

namespace wattune {

struct JobPhase {
  // Without work, the GPUs wait: for the CPU, as part of the job, or in a pause, which is not.
  std::shared_ptr<const WorkCurve> work;
  double seconds = 1, step_s = 0.15, jitter = 0.03;
  bool is_counted = true, is_pause = false;
};

struct JobPlan {
  std::vector<JobPhase> phases;  // repeated in turn
  double seconds = 180;          // at the default
  // Each GPU's share of the longest one's work. They wait for each other at the end of every step.
  std::vector<double> shares{1};
  double growth = 0;    // how much longer the last step is than the first
  int print_every = 0;  // steps; 0 for a silent job
  double start_s = 0;
};

// What happened, and what the same job would have taken at the default. Only the energies include its pauses.
struct JobTruth {
  double seconds = 0, joules = 0, default_s = 0, default_j = 0;

  double saving() const { return 1 - joules / default_j; }
  double slowdown() const { return seconds / default_s - 1; }
};

// A job of any shape, on simulated GPUs of its own.
class SimulatedWorker {
 public:
  // Hears of each counted step, with its number and its size.
  using StepSink = std::function<void(int step, double size, double t_s)>;

  SimulatedWorker(JobPlan plan, const CardModel& model, std::uint64_t seed);

  void run_until(double t_s, const StepSink& on_step);
  bool has_ended() const { return has_ended_; }
  // From its start to its end, pauses included.
  double ran_s() const { return ended_s_ - plan_.start_s; }
  // Of the steps that have ended.
  const JobTruth& truth() const { return truth_; }

  // At the best clocks that are held for all its work, with pauses at the lowest. There is one for all the GPUs, or one
  // for each.
  double possible_saving(double limit, bool has_clock_for_each = false) const;

  std::vector<SimulatedGpu>& gpus() { return gpus_; }
  // Null while the GPUs wait.
  const WorkCurve* work() const { return plan_.phases[phase_].work.get(); }
  JobPlan& plan() { return plan_; }

 private:
  // A second's work of one phase, with these ceilings.
  JobTruth second_of(const JobPhase& phase, const std::vector<double>& ceilings_mhz) const;
  void begin_step();
  void advance(double until_s);

  JobPlan plan_;
  CardModel model_;
  std::mt19937_64 random_;
  std::vector<SimulatedGpu> gpus_;
  std::vector<double> default_time_;  // of each phase's work, against that at the top clock
  JobTruth truth_;
  std::size_t phase_ = 0;
  int steps_left_ = 0, counted_ = 0;
  double size_s_ = 0, began_s_ = 0, began_j_ = 0, ended_s_ = 0;
  std::vector<double> left_s_;
  bool has_ended_ = false;
};

}  // namespace wattune
