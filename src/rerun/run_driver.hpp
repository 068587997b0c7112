#pragma once

#include <functional>

#include "rerun/runner.hpp"
#include "rerun/tuning_plan.hpp"
#include "tune/controller.hpp"
#include "tune/search/knob_search.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

// Hands a runner's runs to the controller, whether they are a command's, a kernel's, a cluster's, a
// simulation's or a recording's.
class RunDriver {
 public:
  using RunSink = std::function<void(Phase, const Measurement&)>;

  struct Options {
    bool cut_short = false;
    std::optional<double> deadline_s;  // on the monotonic clock
    bool shows_progress = true;
  };

  RunDriver(TuningProblem problem, Options options);

  // Takes up the cold first run, or a run of an earlier tuning.
  void recall(Phase phase, const Measurement& run);

  // `on_run` sees each run before the controller does.
  TuningResult finish(Runner& runner, const RunSink& on_run = {});

 private:
  std::vector<Trial> trials_for(const Plan& plan, std::size_t batch_size) const;
  void take(Phase phase, Measurement run, const RunSink& on_run);
  TakenRun taken_as(Phase phase, Measurement run);
  void remember(const TakenRun& taken, bool is_believed);
  bool is_out_of_time() const;

  Options options_;
  TuningResult result_;
  Controller controller_;
  double default_wall_s_ = 0, longest_wall_s_ = 0;
  Counters first_anchor_;
};

// The search over a GPU's knobs, as the plan asks for it.
TuningProblem knob_tuning(TuningProblem::Kind kind, std::vector<Setting> candidates, Setting as_found,
                          const TuningPlan& plan, std::vector<Recording> prior);

void show_run(std::size_t number, Phase phase, const Measurement& run);

// The whole procedure on the built-in simulated GPU.
TuningResult simulate_tuning(const std::string& workload, const TuningPlan& plan);

}  // namespace wattune
