#pragma once

#include <deque>

#include "live/loop.hpp"
#include "rerun/knob_choice.hpp"
#include "tune/controller.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

// The controller of a loop, with what it reports. Of a job's ranks, only one has it.
class LoopController {
 public:
  // Stores a result, with the windows that have not been stored yet.
  using Keeper = std::function<void(TuningResult& result, const std::vector<Window>& windows)>;

  // The job has already worked for `worked_s` at the default.
  LoopController(TuningProblem problem, double worked_s, Keeper keep = {});

  // The window is one of the plan's.
  void observe(Window window);
  void finish();

  const Plan& plan() const { return plan_; }
  const Setting& setting() const { return plan_.settings.front(); }
  const Setting& as_found() const { return as_found_; }
  // For work that is not measured.
  Setting safe_setting() const { return controller_.safe_setting(); }
  const LoopProgress& progress() const { return progress_; }

 private:
  void follow_plan();
  void store();

  Goal goal_;
  Controller controller_;
  Keeper keep_;
  Setting as_found_;
  Plan plan_;
  LoopProgress progress_;
  std::deque<Measurement> recent_;
  std::vector<Window> to_store_;
  std::optional<Setting> stored_;
};

// The tuning of a loop on these held GPUs, guided by the store and kept there. `as_found` is a window at the default.
LoopController tune_held_loop(const LoopJob& job, GpuHold& hold, KnobChoice choice, const Measurement& as_found,
                              double worked_s);

}  // namespace wattune
