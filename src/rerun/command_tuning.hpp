#pragma once

#include <string>
#include <vector>

#include "base/best.hpp"
#include "device/selection.hpp"
#include "rerun/command_runner.hpp"
#include "rerun/tuning_plan.hpp"
#include "store/store.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

struct LiveJob {
  JobKey key;
  Selection selection;
  RunOptions run;
  HoldOptions hold;
  std::vector<std::string> knobs;  // empty: whichever the GPU has
  bool resume = false;
  Store::RoleSink on_run;  // optional; sees what is stored
};

// Tunes a command on real GPUs. It stores each run as it is taken and the answer at the end, and puts the GPUs back.
TuningResult tune_live(const LiveJob& job, const TuningPlan& plan, Store& store);

// Runs can be pooled only if this is the same.
std::string knob_tuning_key(const LiveJob& job, const TuningPlan& plan);

}  // namespace wattune
