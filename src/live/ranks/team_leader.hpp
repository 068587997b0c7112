#pragma once

#include "live/ranks/rank_gpus.hpp"
#include "live/ranks/team_messages.hpp"
#include "live/step_tally.hpp"

namespace wattune {

// Decides for all the ranks of a job. It sees only their sums and maxima.
class TeamLeader {
 public:
  // `report` is on the window of the plan before. `own` is that window on this rank's GPUs, if there was one.
  TeamPlan plan_after(const TeamMessage& report, const std::optional<Measurement>& own, RankGpus& gpus);

  // Stores what has been confirmed, and gives it.
  std::optional<Verdict> finish();

 private:
  Window window_of(const TeamMessage& report, Measurement own);
  void schedule(const TeamMaxima& maxima, double seconds, double worst_slowdown, bool changes);

  std::optional<LoopController> tuning_;
  TeamPlan plan_;
  PauseHabit pauses_;
  double prepared_s_ = 0, step_s_ = 0, lag_steps_ = 2;
  int preparing_windows_ = 0;
};

}  // namespace wattune
