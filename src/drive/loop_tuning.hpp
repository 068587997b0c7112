#pragma once

#include "base/best.hpp"
#include "device/selection.hpp"
#include "drive/step_windows.hpp"
#include "drive/command_runner.hpp"
#include "tune/search/confirmed_search.hpp"
#include "tune/search/loop_watch.hpp"
#include "wattune/wattune.hpp"

namespace wattune {

// The search and confirmation of `tune`, with windows of steps for runs. Trouble is thrown; dropping it restores.
class LoopTuning {
 public:
  // `verdict` is set whenever a search ends, and cleared when one starts again.
  LoopTuning(TunerPlan plan, Goal goal, JobKey job, std::optional<Verdict>& verdict);

  void step();
  bool searching() const { return !pace_; }

 private:
  void watch_block();
  void take(Measurement run);
  void take_own_gpus(Measurement first);
  void begin_search(Measurement& first);
  void settle();
  void start_again();
  void store_results() const;

  TunerPlan plan_;
  Goal goal_;
  JobKey job_;
  std::optional<Verdict>& verdict_;
  Selection visible_;
  HoldOptions hold_options_;
  Station station_;
  GpuUsers users_;
  bool knows_gpus_ = false;

  std::size_t steps_to_skip_;
  int restarts_in_a_row_ = 0;
  std::optional<StepWindows> windows_;
  std::optional<ConfirmedSearch> search_;
  Setting current_;
  std::vector<std::pair<Phase, Measurement>> runs_;
  std::optional<PaceWatch> pace_;
  PowerWatch power_;
};

}  // namespace wattune
