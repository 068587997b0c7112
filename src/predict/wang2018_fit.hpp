#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/recording.hpp"
#include "predict/wang2018.hpp"

namespace wattune::wang2018 {

using HintsByWorkload = std::map<std::string, Hints>;

// Mean relative errors in time, on workloads that the constants were not fitted on.
struct HeldOutError {
  std::size_t folds = 0;
  double unscaled = 0;  // each row from its own counters
  double scaled = 0;    // every other row from the default's counters and time
};

struct FittedSpec {
  GpuSpec gpu;
  std::optional<HeldOutError> error;  // nothing with a single workload
};

// Estimates a GPU's constants from sweeps that have their defaults. `start` is a similar GPU, if one is known.
FittedSpec fit_spec(const std::vector<Recording>& recordings, const HintsByWorkload& hints,
                    const std::optional<GpuSpec>& start);

}  // namespace wattune::wang2018
