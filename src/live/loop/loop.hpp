// What a Tuner needs of whatever tunes its loop, alone or with other ranks.
#pragma once

#include "base/best.hpp"
#include "control/hold.hpp"
#include "live/loop/loop_progress.hpp"

namespace wattune {

struct LoopJob {
  JobKey key;
  Goal goal;
  Selection visible;
  HoldOptions hold;
  std::size_t warm_up_steps = 0;
  bool has_unknown_ranks = false;  // other parts of the job may be changing their GPUs' clocks too
};

// Trouble is thrown, and dropping it puts the GPUs back.
class Loop {
 public:
  virtual ~Loop() = default;

  // True if the progress has changed.
  virtual bool step(double work) = 0;
  // The time until `resume`, or else the next step, is spent on something else, such as an evaluation.
  virtual void pause() = 0;
  virtual void resume() = 0;
  // Stores what has been found.
  virtual void finish() = 0;

  // Any thread may ask.
  virtual LoopProgress progress() const = 0;
};

}  // namespace wattune
