// What a Tuner needs of whatever tunes its loop, alone or with other ranks.
#pragma once

#include "base/best.hpp"
#include "control/hold.hpp"
#include "tune/verdict.hpp"
#include "tune/window.hpp"

namespace wattune {

struct LoopJob {
  JobKey key;
  Goal goal;
  Selection visible;
  HoldOptions hold;
  std::function<void()> sync;
  std::size_t warm_up_steps = 0;
  bool has_unknown_ranks = false;  // other parts of the job may be changing their GPUs' clocks too
};

struct LoopProgress {
  Phase phase = Phase::warm_up;
  bool is_settled = false;
  Setting setting;                 // in force now; empty for the GPU as found
  std::optional<Verdict> verdict;  // nothing until there is one for the present work
  // For the whole job so far, trials included.
  double energy_saving = 0, slowdown = 0;
  std::optional<double> energy_j;
  bool has_ended = false;  // for a reason that is no trouble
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
  // Stores what has been confirmed, even if the search had more to do.
  virtual void finish() = 0;

  virtual const LoopProgress& progress() const = 0;
};

}  // namespace wattune
