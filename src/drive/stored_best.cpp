#include "drive/stored_best.hpp"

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

Best best_to_store(const JobKey& job, const std::vector<Gpu>& visible, const Station& station, const Goal& goal,
                   const Setting& best, std::optional<double> energy_saving, std::optional<double> slowdown) {
  std::vector<std::size_t> positions;
  for (const Gpu& gpu : station.hold->gpus())
    positions.push_back(std::ranges::find(visible, gpu.uuid, &Gpu::uuid) - visible.begin());
  return {job,
          device_name_of(visible),
          device_name_of(station.hold->gpus()),
          positions,
          station.changes_for(best),
          station.as_found,
          station.hold->status().locks,
          goal,
          energy_saving,
          slowdown,
          utc_now()};
}

}  // namespace wattune
