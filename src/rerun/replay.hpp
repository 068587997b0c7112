#pragma once

#include <string>
#include <vector>

#include "base/recording.hpp"
#include "rerun/tuning_plan.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

// The file's recordings that have a row at the default setting; only those of `workload` if it is not empty.
std::vector<Recording> recordings_to_replay(const std::string& path, const ColumnChoices& columns,
                                            const std::string& workload, const Setting& chosen_default,
                                            const Goal& goal);

// One result for each recording. The store is opened only if the plan names it as a prior.
std::vector<TuningResult> replay_tunings(const std::vector<Recording>& recordings, const TuningPlan& plan);

}  // namespace wattune
