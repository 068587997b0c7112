#pragma once

#include <functional>

#include "rerun/runner.hpp"
#include "rerun/tuning_plan.hpp"
#include "store/store.hpp"
#include "tune/controller.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

struct ParameterJob {
  Space space;
  std::optional<Setting> default_setting;
  std::string device, workload;
  std::string key;  // runs can be pooled only if it is the same
  bool resume = false;
  bool warm_up = false;                        // the first run would be a cold one
  std::function<void(const Study&)> on_study;  // optional; may add runs before they are recalled
};

// The search over a space, as the plan asks for it.
TuningProblem parameter_tuning(TuningProblem::Kind kind, Space space, const std::optional<Setting>& default_setting,
                               const TuningPlan& plan, std::vector<Recording> prior);

// Tunes a space with live runs, storing each.
TuningResult tune_parameters(ParameterJob job, const TuningPlan& plan, Runner& runner, Store& store);

// The same search on a recording's rows.
TuningResult replay_parameters(const Recording& recording, TuningPlan plan, const PriorLibrary& library);

// The plan's goal, with what the user left open settled for this space.
Goal goal_for(const TuningPlan& plan, const Space& space, bool has_default, bool has_energy);

}  // namespace wattune
