#pragma once

#include "rerun/cluster/dispatcher.hpp"
#include "rerun/space_tuning.hpp"

namespace wattune {

// Tunes parameters in batches. Boards differ, so each task first runs one agreed setting, the default if there is one,
// and its trials are judged against that.
TuningResult tune_space_on_slurm(const LiveJob& job, const SpaceJob& space, const Json& kernel_tables, TuningPlan plan,
                                 const ClusterOptions& options);

int do_trial_task(const Task& task, LiveJob job, const SpaceJob& space, const Json& kernel_tables);

}  // namespace wattune
