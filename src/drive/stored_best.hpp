#pragma once

#include <optional>
#include <vector>

#include "base/best.hpp"
#include "device/device.hpp"
#include "drive/command_runner.hpp"
#include "store/store.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

struct StoredBest {
  Best best;
  std::vector<Gpu> gpus;  // those of the visible GPUs that it is for
};

// The setting that was tuned for this job on GPUs of this model and number.
std::optional<StoredBest> find_stored_best(const Store& store, const JobKey& job, const std::vector<Gpu>& visible);

// The result of a tuning on the station's held GPUs, if it has any, as the store keeps it.
Best best_to_store(const JobKey& job, const std::vector<Gpu>& visible, const Station& station,
                   const TuningResult& result);

// Stores it, unless the tuning was inconclusive and an earlier result is there. Then it says so in the result.
void keep_best(Store& store, const Best& best, TuningResult& result);

}  // namespace wattune
