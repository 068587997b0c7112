#include "control/clock_check.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "control/limits.hpp"

namespace wattune {
namespace {

constexpr double kArrivalPollS = 0.01;
constexpr double kReachedWithin = 0.02;
// Consumer cards compute with the memory a few per cent below its top clock.
constexpr double kMemoryReachedWithin = 0.05;
// A card at its power cap hunts around its clock by about this much.
constexpr double kThrottledWithin = 0.06;

}  // namespace

void wait_for_clocks(const std::vector<Gpu>& gpus, const Setting& setting, double delay_s, Clock& clock) {
  const auto is_above = [&](const Gpu& gpu) {
    const GpuState state = gpu.device->state();
    const auto exceeds = [&](std::optional<unsigned> mhz, const char* knob) {
      const auto asked = number_in(setting, knob);
      return asked && mhz > *asked + kClockToleranceMhz;
    };
    return exceeds(state.core_mhz, kCoreMhz) || exceeds(state.mem_mhz, kMemMhz);
  };
  // A GPU at rest runs below its ceiling, so it shows neither the old clock nor the new.
  clock.sleep_for_s(delay_s);
  for (const double end_s = clock.now_s() + kLongestArrivalS;
       clock.now_s() < end_s && std::ranges::any_of(gpus, is_above);) {
    clock.sleep_for_s(kArrivalPollS);
  }
}

std::map<std::string, std::string> clocks_not_reached(const Setting& setting, const GpuReading& gpu,
                                                      bool runs_below_its_ceiling) {
  std::map<std::string, std::string> causes;
  for (const auto& [knob, reached, within] :
       {std::tuple{kCoreMhz, gpu.core_mhz, kReachedWithin}, {kMemMhz, gpu.mem_mhz, kMemoryReachedWithin}}) {
    const auto asked = number_in(setting, knob);
    if (!asked || !reached) continue;
    const bool is_core = knob == std::string_view(kCoreMhz);
    const bool is_throttled = is_core && !gpu.throttle_reasons.empty();
    const bool may_be_lower = !(gpu.busy_fraction > 0) || (is_core && runs_below_its_ceiling);
    const double lowest = *asked * (1 - (is_throttled ? kThrottledWithin : within));
    if (*reached > *asked * (1 + kReachedWithin) || (*reached < lowest && !may_be_lower)) {
      causes[knob] = fmt::format("{}={} was asked for, but the GPU ran at {}{}", knob, *asked, *reached,
                                 is_throttled ? ", held down by " + join(gpu.throttle_reasons, " and ") : "");
    }
  }
  return causes;
}

}  // namespace wattune
