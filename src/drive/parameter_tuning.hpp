#pragma once

#include <functional>

#include "drive/runner.hpp"
#include "store/store.hpp"
#include "tune/tuning_result.hpp"
#include "drive/tuning_plan.hpp"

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

// Searches a space with live runs, storing each, and then decides among the best few by running them in turn.
TuningResult tune_parameters(ParameterJob job, const TuningPlan& plan, Runner& runner, Store& store);

// The same search on a recording's rows.
TuningResult replay_parameters(const Recording& recording, const TuningPlan& plan, const PriorLibrary& library);

// The plan's goal, with what the user left open settled for this space.
Goal goal_for(const TuningPlan& plan, const Space& space, bool has_default, bool has_energy);

}  // namespace wattune
