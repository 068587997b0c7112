#pragma once

#include <optional>
#include <vector>

#include "base/best.hpp"
#include "control/hold.hpp"
#include "store/store.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

struct StoredBest {
  Best best;
  std::vector<Gpu> gpus;  // those of the visible GPUs that it is for
};

// The setting that was tuned for this job on GPUs of this model and number.
std::optional<StoredBest> find_stored_best(const Store& store, const JobKey& job, const std::vector<Gpu>& visible);

// The result of a tuning on the hold's GPUs, if there is one, as the store keeps it.
Best best_to_store(const JobKey& job, const std::vector<Gpu>& visible, GpuHold* hold, const TuningResult& result);

// Stores it, unless the tuning was inconclusive and an earlier result is there. Then it says so in the result.
void keep_best(Store& store, const Best& best, TuningResult& result);

// Records which of the GPUs that the job could see were tuned.
void place_among(const std::vector<Gpu>& visible, const std::vector<Gpu>& tuned, Best& best);

}  // namespace wattune
