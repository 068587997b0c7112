#pragma once

#include <functional>

#include "drive/runner.hpp"
#include "tune/search/confirmed_search.hpp"
#include "tune/tuning_result.hpp"
#include "drive/tuning_plan.hpp"

namespace wattune {

// Drives a confirmed search over real or simulated runs, and shows its progress.
class TuningLoop {
 public:
  using RunSink = std::function<void(Phase, const Measurement&)>;

  // `deadline_s` is on the monotonic clock.
  TuningLoop(KnobProblem problem, bool cut_short, std::optional<double> deadline_s);

  // Takes up the cold first run, or a run of an earlier tuning.
  void recall(Phase phase, const Measurement& run);

  // `on_run` sees each run before the search does.
  TuningResult finish(Runner& runner, const RunSink& on_run);

 private:
  Trial trial_for(const Setting& setting) const;
  void remember(Phase phase, const Measurement& run);

  Goal goal_;
  bool cut_short_;
  std::optional<double> deadline_s_;
  TuningResult result_;
  ConfirmedSearch search_;
  double default_wall_s_ = 0;
};

void show_run(std::size_t number, Phase phase, const Measurement& run);

// The same procedure on the built-in simulated GPU.
TuningResult simulate_tuning(const std::string& workload, const TuningPlan& plan);

}  // namespace wattune
