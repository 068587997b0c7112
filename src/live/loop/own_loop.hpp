#pragma once

#include "live/loop/held_messages.hpp"
#include "live/loop/loop_store.hpp"
#include "live/machine/job_watch.hpp"
#include "live/machine/ticker.hpp"
#include "live/witness/step_count.hpp"

namespace wattune {

// Tunes the loop of one process as `auto` would, with its steps for a counter. That goes on in a thread of its own, so
// a loop that stops stepping cannot leave its GPUs at a low clock.
class OwnLoop : public Loop {
 public:
  explicit OwnLoop(LoopJob job);

  bool step(double work) override;
  void pause() override { steps_.pause(); }
  void resume() override { steps_.resume(); }
  void finish() override;
  LoopProgress progress() const override;

 private:
  void start();
  void tick(const std::vector<GpuUse>& uses);
  void publish();
  void keep_best(bool has_ended);

  LoopJob job_;
  LoopStore store_;
  std::unique_ptr<GpuHold> hold_ahead_;
  std::size_t steps_to_skip_;
  StepCount steps_;
  HeldMessages messages_;

  mutable std::mutex mutex_;
  LoopProgress progress_;
  std::vector<Gpu> tuned_;
  std::atomic<bool> has_news_ = false;

  std::optional<Meter> meter_;
  std::optional<JobWatch> watch_;
  std::optional<Ticker> ticker_;
};

}  // namespace wattune
