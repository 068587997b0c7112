#include "device/knobs.hpp"

#include <algorithm>

#include "base/setting.hpp"

namespace wattune {

std::vector<unsigned> Knobs::clocks(std::string_view knob) const {
  if (core_mhz_by_mem.empty()) return {};
  if (knob == kCoreMhz) return core_mhz_by_mem.rbegin()->second;
  std::vector<unsigned> memory_clocks;
  for (const auto& [mem_mhz, core_clocks] : core_mhz_by_mem) memory_clocks.push_back(mem_mhz);
  return memory_clocks;
}

void Knobs::intersect(const Knobs& other) {
  for (auto& [mem_mhz, core_clocks] : core_mhz_by_mem) {
    const auto theirs = other.core_mhz_by_mem.find(mem_mhz);
    std::erase_if(core_clocks, [&](unsigned mhz) {
      return theirs == other.core_mhz_by_mem.end() || !std::ranges::binary_search(theirs->second, mhz);
    });
  }
  std::erase_if(core_mhz_by_mem, [](const auto& entry) { return entry.second.empty(); });
  clock_delay_s = std::max(clock_delay_s, other.clock_delay_s);
  runs_below_its_ceiling = runs_below_its_ceiling || other.runs_below_its_ceiling;
  if (!power_limit || !other.power_limit) return power_limit.reset();
  const PowerLimit &ours = *power_limit, &theirs = *other.power_limit;
  power_limit = {std::max(ours.min_w, theirs.min_w), std::min(ours.max_w, theirs.max_w),
                 std::min(ours.set_w, theirs.set_w), std::min(ours.enforced_w, theirs.enforced_w)};
}

}  // namespace wattune
