#pragma once

#include "control/ownership.hpp"
#include "live/gpu_clocks.hpp"
#include "live/loop_controller.hpp"
#include "live/step_windows.hpp"

namespace wattune {

// Turns the steps of a loop in one process into the controller's windows.
class LoopDriver : public Loop {
 public:
  explicit LoopDriver(LoopJob job);

  bool step(double work) override;
  void pause() override;
  void resume() override;
  void finish() override;
  const LoopProgress& progress() const override { return progress_; }

 private:
  void prepare(Window window);
  void take_own_gpus(Measurement first);
  void observe(Window window);
  void follow_plan();
  void apply(const Setting& setting);

  LoopJob job_;
  std::unique_ptr<GpuHold> hold_;
  GpuUsers users_;
  bool knows_gpus_ = false;
  std::size_t steps_to_skip_;
  int idle_windows_ = 0;
  double prepared_s_ = 0;
  std::optional<double> paused_at_s_;

  std::optional<StepWindows> windows_;
  std::optional<LoopController> tuning_;
  GpuClocks clocks_;
  Setting applied_;
  LoopProgress progress_;
};

}  // namespace wattune
