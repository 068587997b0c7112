#pragma once

#include "base/best.hpp"
#include "control/ownership.hpp"
#include "drive/command_runner.hpp"
#include "drive/step_windows.hpp"
#include "tune/controller.hpp"

namespace wattune {

struct LoopJob {
  JobKey key;
  Goal goal;
  Selection visible;
  HoldOptions hold;
  std::function<void()> sync;
  std::size_t warm_up_steps = 0;
};

struct LoopProgress {
  Phase phase = Phase::warm_up;
  bool is_settled = false;
  Setting setting;                 // in force now; empty for the GPU as found
  std::optional<Verdict> verdict;  // nothing until there is one for the present work
  // For the whole job so far, trials included.
  double energy_saving = 0, slowdown = 0;
};

// Turns a loop's steps into the controller's windows. Trouble is thrown, and dropping it puts the GPUs back.
class LoopDriver {
 public:
  explicit LoopDriver(LoopJob job);

  // True if the progress has changed.
  bool step(double work);
  // Stores what has been confirmed, even if the search had more to do.
  void finish();

  const LoopProgress& progress() const { return progress_; }

 private:
  void prepare(Window window);
  void take_own_gpus(Measurement first);
  void start_controller(const Measurement& as_found);
  void observe(Window window);
  void follow_plan();
  void store_results();

  LoopJob job_;
  Station station_;
  GpuUsers users_;
  bool knows_gpus_ = false;
  std::size_t steps_to_skip_;
  int idle_windows_ = 0;
  double prepared_s_ = 0;

  std::optional<StepWindows> windows_;
  std::optional<Controller> controller_;
  Setting current_;
  LoopProgress progress_;
  std::deque<Measurement> recent_;
  std::vector<Window> to_store_;
  std::optional<Setting> stored_;
};

}  // namespace wattune
