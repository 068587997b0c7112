#include "rerun/stored_best.hpp"

#include <algorithm>

#include "device/selection.hpp"
#include "os/host.hpp"

namespace wattune {

std::optional<StoredBest> find_stored_best(const Store& store, const JobKey& job, const std::vector<Gpu>& visible) {
  const std::string device = device_name_of(visible);
  std::optional<StoredBest> newest;
  for (const Best& best : store.bests(job)) {
    std::vector<Gpu> gpus;
    if (best.device == device) {
      gpus = visible;
    } else if (best.visible_device == device) {
      for (const std::size_t position : best.positions) {
        if (position < visible.size()) gpus.push_back(visible[position]);
      }
    }
    const bool matches = device_name_of(gpus) == best.device;
    if (matches && (!newest || best.tuned_at > newest->best.tuned_at)) newest = {best, gpus};
  }
  return newest;
}

void place_among(const std::vector<Gpu>& visible, const std::vector<Gpu>& tuned, Best& best) {
  best.visible_device = device_name_of(visible);
  best.device = device_name_of(tuned);
  for (const Gpu& gpu : tuned)
    best.positions.push_back(std::ranges::find(visible, gpu.uuid, &Gpu::uuid) - visible.begin());
}

Best best_to_store(const JobKey& job, const std::vector<Gpu>& visible, GpuHold* hold, const TuningResult& result) {
  Best best{.job = job,
            .visible_device = result.device,
            .device = result.device,
            .changes = result.best,
            .default_setting = result.default_setting.value_or(Setting{}),
            .goal = result.goal,
            .energy_saving = result.energy_saving,
            .slowdown = result.slowdown,
            .energy_saving_error = result.energy_saving_error,
            .slowdown_error = result.slowdown_error,
            .tuned_at = utc_now()};
  for (const Rejection& rejection : result.rejected) best.rejected.emplace_back(rejection.setting, rejection.reason);
  for (const Measurement& run : result.runs) {
    for (const GpuReading& gpu : run.gpus) {
      if (run.ok() && run.setting == result.best) best.signature.widen(gpu.signature);
      if (run.ok() && run.setting == result.default_setting) best.default_signature.widen(gpu.signature);
    }
  }
  if (hold == nullptr) return best;
  place_among(visible, hold->gpus(), best);
  best.changes = knob_changes(result.best, best.default_setting);
  best.found_locks = hold->status().locks;
  return best;
}

void keep_best(Store& store, const Best& best, TuningResult& result) {
  if (result.inconclusive.empty()) return store.save_best(best);
  const bool has_found_something = result.best != result.default_setting;
  for (const Best& earlier : store.bests(best.job)) {
    if (earlier.visible_device != best.visible_device) continue;
    const bool is_refuted = std::ranges::any_of(result.rejected, [&](const Rejection& rejection) {
      return rejection.is_refuted && !earlier.changes.empty() &&
             std::ranges::includes(rejection.setting, earlier.changes);
    });
    // What was confirmed for another goal, or saves more, is no reason to keep the old.
    const bool is_outdone =
        has_found_something && (earlier.goal.text() != best.goal.text() || earlier.energy_saving < best.energy_saving);
    if (is_refuted || is_outdone) return store.save_best(best);
    result.kept_earlier_best = true;
    return;
  }
  if (has_found_something) store.save_best(best);
}

}  // namespace wattune
