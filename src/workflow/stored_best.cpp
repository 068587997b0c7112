#include "workflow/stored_best.hpp"

#include "device/selection.hpp"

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

}  // namespace wattune
