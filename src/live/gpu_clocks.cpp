#include "live/gpu_clocks.hpp"

namespace wattune {

void GpuClocks::see(Window& window) {
  map_.see(window.phase, window.run);
  if (window.phase != Phase::baseline || window.run.gpus.size() < 2) return;
  compare_with(map_.most());
  double sum = 0;
  least_share_ = 1;
  for (const auto& [uuid, share] : shares_) sum += share, least_share_ = std::min(least_share_, share);
  if (shares_.empty()) return;
  window.run.counters[kLeastWorkingShare] = least_share_;
  window.run.counters[kMeanWorkingShare] = sum / static_cast<double>(shares_.size());
}

Setting GpuClocks::changes_for(const std::string& uuid, Setting setting, const Setting& as_found) const {
  if (setting.contains(kWaitingMhz))
    setting[kCoreMhz] = SlackMap::clock_for(setting, shares_.contains(uuid) ? shares_.at(uuid) : 1, least_share_);
  return knob_changes(setting, as_found);
}

void GpuClocks::apply(GpuHold& hold, const Setting& setting, const Setting& as_found) const {
  hold.set_each([&](const Gpu& gpu) { return changes_for(gpu.uuid, setting, as_found); });
}

}  // namespace wattune
