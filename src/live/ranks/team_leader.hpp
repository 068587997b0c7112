#pragma once

#include "live/ranks/rank_machine.hpp"
#include "live/record/watch_tally.hpp"

namespace wattune {

// Runs the live tuner for all the ranks of a job. It sees their GPUs as one, and each report as a window.
class TeamLeader {
 public:
  explicit TeamLeader(const Goal& goal) : goal_(goal), tally_({.goal = goal}) {}

  // The report was sent at `reported_s`. `own` are the GPUs of this rank.
  TeamPlan plan_after(const TeamMessage& report, double reported_s, const RankMachine& own);
  // For all the ranks, up to the last report. Nothing until their GPUs have been held.
  std::optional<WatchRecord> record() const { return tuner_ ? std::optional(tally_.record()) : std::nullopt; }

 private:
  void show_window(const TeamMessage& report, double reported_s);
  void follow_work_kind(const TeamMaxima& maxima);
  void schedule(const TeamMaxima& maxima, double seconds);

  Goal goal_;
  std::optional<RankMachine::Traits> traits_;
  std::optional<LiveTuner> tuner_;
  WatchTally tally_;
  std::optional<double> start_s_;
  TeamPlan plan_;
  Rung rung_before_ = kDefaultRung;
  double reported_s_ = 0, reported_step_ = 0, step_s_ = 0, lag_steps_ = 2;
  Account::Entry newest_kind_ = 0;
};

}  // namespace wattune
