#pragma once

#include "rerun/cluster/dispatcher.hpp"
#include "rerun/command_tuning.hpp"

namespace wattune {

// A search over knobs compares every run with the default on the same board, so one task does all of it.
// After a requeue or a resume it goes on from what it has measured on the board that it then gets.
TuningResult tune_knobs_on_slurm(const LiveJob& job, const TuningPlan& plan, const ClusterOptions& options);

int do_knob_task(const Task& task, LiveJob job, TuningPlan plan);

}  // namespace wattune
