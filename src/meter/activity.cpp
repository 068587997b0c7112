#include "meter/activity.hpp"

#include <algorithm>

namespace wattune {
namespace {

// Opening a context, or driving a display, stays below this.
constexpr double kBusyUtilization = 0.1;

std::optional<double> median_of(const std::map<unsigned, std::size_t>& counts) {
  std::size_t total = 0;
  for (const auto& [value, count] : counts) total += count;
  std::size_t seen = 0;
  for (const auto& [value, count] : counts) {
    seen += count;
    if (2 * seen > total) return value;
  }
  return std::nullopt;
}

}  // namespace

void Activity::add(const GpuState& state, bool power_rose) {
  const bool busy = state.utilization ? *state.utilization >= kBusyUtilization : power_rose;
  Tally& tally = busy ? busy_ : idle_;
  ++tally.samples;
  if (state.core_mhz) ++tally.core_mhz[*state.core_mhz];
  if (state.mem_mhz) ++tally.mem_mhz[*state.mem_mhz];
  tally.throttle_reasons.insert(state.throttle_reasons.begin(), state.throttle_reasons.end());
  for (const auto& [name, fraction] :
       {std::pair{"gpu_util_pct", state.utilization}, std::pair{"mem_util_pct", state.memory_utilization}}) {
    if (!fraction) continue;
    Mean& mean = utilizations_[name];
    mean.sum += 100 * *fraction;
    ++mean.count;
  }
  peak_temperature_c_ = std::max(peak_temperature_c_, state.temperature_c);
}

void Activity::fill(GpuReading& reading) const {
  const Tally& tally = busy_.samples > 0 ? busy_ : idle_;
  if (tally.samples == 0) return;
  reading.core_mhz = median_of(tally.core_mhz);
  if (!tally.core_mhz.empty()) reading.peak_core_mhz = tally.core_mhz.rbegin()->first;
  reading.mem_mhz = median_of(tally.mem_mhz);
  reading.throttle_reasons.assign(tally.throttle_reasons.begin(), tally.throttle_reasons.end());
  for (const auto& [name, mean] : utilizations_) reading.counters[name] = mean.sum / mean.count;
  reading.temperature_c = peak_temperature_c_;
  reading.busy_fraction = static_cast<double>(busy_.samples) / static_cast<double>(busy_.samples + idle_.samples);
}

}  // namespace wattune
