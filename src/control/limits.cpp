#include "control/limits.hpp"

#include <algorithm>

#include "device/knob_errors.hpp"

namespace wattune {
namespace {

// A reported clock may lie a little off the supported one.
constexpr double kClockToleranceMhz = 7;
// Consumer cards compute with the memory a few per cent below its top clock.
constexpr double kComputeMemoryShare = 0.9;
// Idle clocks lie below this share of the top clock.
constexpr double kIdleClockShare = 0.3;

void check_range(const Gpu& gpu, const char* knob, double wanted, double low, double high, const Setting& ceiling) {
  if (wanted < low || wanted > high) {
    throw bad_input("{}={} is impossible on {}, which takes {} to {}", knob, wanted, gpu.label(), low, high);
  }
  if (const auto most = number_in(ceiling, knob); most && wanted > *most) {
    throw bad_input("{}={} is above the {} that {} was found at", knob, wanted, *most, gpu.label());
  }
}

unsigned supported_clock(const Gpu& gpu, const char* knob, double wanted, const std::vector<unsigned>& clocks,
                         const Setting& ceiling) {
  check_range(gpu, knob, wanted, clocks.front(), clocks.back(), ceiling);
  return *std::prev(std::upper_bound(clocks.begin(), clocks.end(), wanted));
}

[[noreturn]] void ask_for_found(const Gpu& gpu, const char* knob, double seen_mhz, unsigned top_mhz) {
  throw device_error(
      "{0} runs at {1}={2}, below its top clock of {3}, and neither power nor heat explains it. An administrator "
      "may have locked it, and NVML cannot read a lock back.\nIf it is locked, add --found {1}={2} (or the true "
      "value): "
      "Wattune then stays below that and restores it. If it is not, add --found none.",
      gpu.label(), knob, seen_mhz, top_mhz);
}

void check_claim(const Gpu& gpu, const char* knob, std::optional<double> seen_mhz, const Setting& found) {
  const auto claimed = number_in(found, knob);
  if (claimed && seen_mhz > *claimed + kClockToleranceMhz) {
    throw bad_input("{} runs at {}={}, so it is not locked at {} as --found says", gpu.label(), knob, *seen_mhz,
                    *claimed);
  }
}

// Application clocks can be read back, so they need no --found.
bool is_application_clock(const Knobs& knobs, unsigned ClockPair::*clock, double seen_mhz) {
  return knobs.application_clocks && std::abs(seen_mhz - *knobs.application_clocks.*clock) <= kClockToleranceMhz;
}

void check_locks(const Gpu& gpu, std::optional<double> core_mhz, std::optional<double> mem_mhz,
                 const std::vector<std::string>& reasons, const std::optional<Setting>& found) {
  if (found) {
    check_claim(gpu, kCoreMhz, core_mhz, *found);
    check_claim(gpu, kMemMhz, mem_mhz, *found);
    return;
  }
  const Knobs knobs = gpu.knobs();
  if (knobs.uses_application_clocks || knobs.core_mhz_by_mem.empty()) return;
  const auto& [top_mem, core_clocks] = *knobs.core_mhz_by_mem.rbegin();
  if (mem_mhz && *mem_mhz < kComputeMemoryShare * top_mem &&
      !is_application_clock(knobs, &ClockPair::mem_mhz, *mem_mhz)) {
    ask_for_found(gpu, kMemMhz, *mem_mhz, top_mem);
  }
  const bool throttled = std::any_of(reasons.begin(), reasons.end(), [](auto& r) { return r != kClockSettingReason; });
  if (core_mhz && *core_mhz < core_clocks.back() - kClockToleranceMhz && !throttled &&
      !is_application_clock(knobs, &ClockPair::core_mhz, *core_mhz)) {
    ask_for_found(gpu, kCoreMhz, *core_mhz, core_clocks.back());
  }
}

}  // namespace

Setting ceiling_of(const Knobs& knobs, const Setting& found_locks) {
  Setting ceiling = found_locks;
  if (knobs.power_limit) ceiling[kPowerLimitW] = knobs.power_limit->set_w;
  if (knobs.application_clocks && knobs.application_clocks != knobs.default_application_clocks) {
    ceiling.emplace(kCoreMhz, static_cast<double>(knobs.application_clocks->core_mhz));
    ceiling.emplace(kMemMhz, static_cast<double>(knobs.application_clocks->mem_mhz));
  }
  return ceiling;
}

Setting supported_setting(const Gpu& gpu, const Setting& setting, const Setting& ceiling) {
  for (const auto& [name, value] : setting) {
    if (!is_knob(name) || !number_in(setting, name)) {
      throw bad_input("'{}' is not a GPU knob; use core_mhz, mem_mhz or power_limit_w", excerpt(name));
    }
  }
  const Knobs knobs = gpu.knobs();
  if (const auto watts = number_in(setting, kPowerLimitW)) {
    if (!knobs.power_limit) throw KnobUnsupported(gpu.label() + " has no power limit to set");
    check_range(gpu, kPowerLimitW, *watts, knobs.power_limit->min_w, knobs.power_limit->max_w, ceiling);
  }
  const auto core = number_in(setting, kCoreMhz);
  const auto mem = number_in(setting, kMemMhz);
  if (!core && !mem) return setting;
  if (knobs.core_mhz_by_mem.empty()) throw KnobUnsupported(gpu.label() + " lists no clocks that can be set");

  Setting result = setting;
  std::vector<unsigned> mem_clocks;
  for (const auto& [mem_mhz, core_clocks] : knobs.core_mhz_by_mem) mem_clocks.push_back(mem_mhz);
  const unsigned mem_mhz = mem ? supported_clock(gpu, kMemMhz, *mem, mem_clocks, ceiling) : mem_clocks.back();
  if (mem) result[kMemMhz] = static_cast<double>(mem_mhz);
  if (core) {
    result[kCoreMhz] =
        static_cast<double>(supported_clock(gpu, kCoreMhz, *core, knobs.core_mhz_by_mem.at(mem_mhz), ceiling));
  }
  return result;
}

void check_locks_under_load(const Gpu& gpu, const GpuReading& reading, const std::optional<Setting>& found) {
  check_locks(gpu, reading.peak_core_mhz, reading.mem_mhz, reading.throttle_reasons, found);
}

void check_locks_at_rest(const Gpu& gpu, const Setting& to_set, const std::optional<Setting>& found) {
  const Knobs knobs = gpu.knobs();
  if (knobs.core_mhz_by_mem.empty()) return;
  const GpuState state = gpu.state();
  const auto& [top_mem, core_clocks] = *knobs.core_mhz_by_mem.rbegin();
  // A clock at its idle level tells nothing.
  const auto telling = [&](const char* knob, std::optional<unsigned> mhz, unsigned lowest, unsigned top) {
    const bool above_idle = mhz > std::max<double>(lowest, kIdleClockShare * top);
    return to_set.contains(knob) && above_idle ? std::optional<double>(mhz) : std::nullopt;
  };
  check_locks(gpu, telling(kCoreMhz, state.core_mhz, core_clocks.front(), core_clocks.back()),
              telling(kMemMhz, state.mem_mhz, knobs.core_mhz_by_mem.begin()->first, top_mem), state.throttle_reasons,
              found);
}

}  // namespace wattune
