#pragma once

#include <optional>
#include <vector>

#include "base/best.hpp"
#include "device/device.hpp"
#include "drive/command_runner.hpp"
#include "store/store.hpp"

namespace wattune {

struct StoredBest {
  Best best;
  std::vector<Gpu> gpus;  // those of the visible GPUs that it is for
};

// The setting that was tuned for this job on GPUs of this model and number.
std::optional<StoredBest> find_stored_best(const Store& store, const JobKey& job, const std::vector<Gpu>& visible);

// The answer of a tuning of the station's held GPUs.
Best best_to_store(const JobKey& job, const std::vector<Gpu>& visible, const Station& station, const Goal& goal,
                   const Setting& best, std::optional<double> energy_saving, std::optional<double> slowdown);

}  // namespace wattune
