#pragma once

#include <vector>

#include "tune/baselines.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

// A replayed search on one device, beside what it is judged against. Savings are means over the workloads.
struct ReplaySummary {
  std::string device;
  std::size_t workloads = 0;
  double mean_saving = 0;
  double oracle_saving = 0;
  FixedSetting best_fixed;
};

// `results[i]` is the search on `recordings[i]`. Workloads whose saving is unknown are left out.
std::vector<ReplaySummary> summarise_replay(std::vector<Recording> recordings, const std::vector<TuningResult>& results,
                                            const Goal& goal);

}  // namespace wattune
