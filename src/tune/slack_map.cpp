#include "tune/slack_map.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wattune {
namespace {

// A GPU that spins in a collective draws about this share of a working one's power.
constexpr double kWaitingPowerShare = 0.25;
// Below these, the memory's figures are too coarse to compare.
constexpr double kComparableDramActivity = 0.02, kComparableMemoryPercent = 15;
// Boards of one model differ by about this much in power on the same work.
constexpr double kBoardSpread = 0.07;

}  // namespace

void SlackMap::see(Phase phase, const Measurement& run) {
  if (!std::exchange(is_in_baseline_, phase == Phase::baseline) && is_in_baseline_) sums_.clear(), windows_ = 0;
  if (!is_in_baseline_ || !run.energy_j || !(run.wall_s > 0)) return;
  ++windows_;
  for (const GpuReading& gpu : run.gpus) {
    const auto counter = [&](const char* name) { return gpu.counters.contains(name) ? gpu.counters.at(name) : 0; };
    Signs& sum = sums_[gpu.uuid];
    sum.power_w += gpu.energy_j.value_or(0) / *run.wall_s;
    sum.dram_activity += counter("dram_active");
    sum.memory_percent += counter("mem_util_pct");
  }
}

SlackMap::Signs SlackMap::most() const {
  Signs most;
  for (const auto& [uuid, sum] : sums_) {
    for (const auto sign : {&Signs::power_w, &Signs::dram_activity, &Signs::memory_percent})
      most.*sign = std::max(most.*sign, sum.*sign / windows_);
  }
  return most;
}

std::map<std::string, double> SlackMap::working_shares(const Signs& most) const {
  std::map<std::string, double> shares;
  for (const auto& [uuid, sum] : sums_) {
    const auto of_most = [&, &own = sum](double Signs::*sign) { return own.*sign / windows_ / most.*sign; };
    double share = most.power_w > 0 ? (of_most(&Signs::power_w) - kWaitingPowerShare) / (1 - kWaitingPowerShare) : 1;
    // Another kind of work can lower either sign, so a GPU is taken to wait only as much as both say.
    if (most.dram_activity >= kComparableDramActivity) {
      share = std::max(share, of_most(&Signs::dram_activity));
    } else if (most.memory_percent >= kComparableMemoryPercent) {
      share = std::max(share, of_most(&Signs::memory_percent));
    }
    shares[uuid] = share > 1 - kBoardSpread ? 1 : std::max(0.0, share);
  }
  return shares;
}

double SlackMap::clock_for(const Setting& setting, double share, double least_share) {
  const double core_mhz = number_in(setting, kCoreMhz).value();
  const auto waiting_mhz = number_in(setting, kWaitingMhz);
  if (!waiting_mhz || least_share >= 1) return core_mhz;
  // Where the waiting clock has been cut back, so is every GPU's step down, and none goes further than its own slack.
  return std::clamp(std::lerp(core_mhz, *waiting_mhz, (1 - share) / (1 - least_share)), *waiting_mhz, core_mhz);
}

}  // namespace wattune
