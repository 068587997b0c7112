#pragma once

#include <optional>
#include <vector>

#include "core/best.hpp"
#include "device/gpu.hpp"
#include "store/store.hpp"

namespace wattune {

struct StoredBest {
  Best best;
  std::vector<Gpu> gpus;  // those of the visible GPUs that it is for
};

// The setting that was tuned for this job on GPUs of this model and number.
std::optional<StoredBest> find_stored_best(const Store& store, const JobKey& job, const std::vector<Gpu>& visible);

}  // namespace wattune
