#include "rerun/knob_choice.hpp"

#include <algorithm>
#include <cmath>

#include "base/log.hpp"
#include "control/limits.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostCoreClocks = 128;
// Memory clocks below this share of the top are idle states, in which a job would crawl.
constexpr double kIdleMemoryShare = 1.0 / 3;
// The voltage has stopped falling well above this share of the clock, so a lower one could only make a trial slow.
constexpr double kLowestUsefulCoreShare = 0.42;
constexpr double kPowerStepsAlone = 40, kPowerStepsWithClocks = 8;

unsigned nearest(const std::vector<unsigned>& clocks, double mhz) {
  return *std::min_element(clocks.begin(), clocks.end(),
                           [&](unsigned a, unsigned b) { return std::abs(a - mhz) < std::abs(b - mhz); });
}

double lowest_reached(const Measurement& run, std::optional<double> GpuReading::*clock) {
  double lowest = INFINITY;
  for (const GpuReading& reading : run.gpus) lowest = std::min(lowest, (reading.*clock).value_or(INFINITY));
  return lowest;
}

std::vector<unsigned> working_memory_clocks(const Knobs& knobs) {
  std::vector<unsigned> clocks = knobs.clocks(kMemMhz);
  const double top_mhz = clocks.empty() ? 0 : clocks.back();
  std::erase_if(clocks, [&](unsigned mhz) { return mhz < kIdleMemoryShare * top_mhz; });
  return clocks;
}

bool is_to_tune(const char* knob, const HoldStatus& status, const std::vector<std::string>& wanted) {
  const Availability availability = status.knobs.at(knob);
  if (wanted.empty()) return availability == Availability::usual;
  return availability != Availability::none && std::ranges::count(wanted, knob) > 0;
}

// The supported clocks up to the one nearest to what was reached, highest first.
std::vector<unsigned> clocks_up_to(std::vector<unsigned> clocks, double reached_mhz, std::optional<double> ceiling) {
  const double top = std::min<double>(std::isfinite(reached_mhz) ? nearest(clocks, reached_mhz) : clocks.back(),
                                      ceiling.value_or(INFINITY));
  const std::size_t stride = (clocks.size() + kMostCoreClocks - 1) / kMostCoreClocks;
  std::erase_if(clocks, [&](unsigned mhz) { return mhz > top; });
  std::vector<unsigned> kept;
  for (std::size_t i = 0; i < clocks.size(); i += stride) kept.push_back(clocks[clocks.size() - 1 - i]);
  return kept;
}

// The first setting is the default.
std::vector<Setting> clock_settings(const Knobs& knobs, const HoldStatus& status, const Measurement& as_found,
                                    const std::vector<std::string>& wanted, const Goal& goal) {
  if (knobs.core_mhz_by_mem.empty()) return {};
  std::vector<unsigned> mems = clocks_up_to(
      working_memory_clocks(knobs), lowest_reached(as_found, &GpuReading::mem_mhz), number_in(status.ceiling, kMemMhz));
  if (mems.empty()) return {};
  const auto cores_at = [&](unsigned mem) {
    std::vector<unsigned> cores =
        clocks_up_to(knobs.core_mhz_by_mem.at(mem), lowest_reached(as_found, &GpuReading::core_mhz),
                     number_in(status.ceiling, kCoreMhz));
    const double least_mhz = goal.max_slowdown && !cores.empty() ? kLowestUsefulCoreShare * cores.front() : 0;
    std::erase_if(cores, [&](unsigned mhz) { return mhz < least_mhz; });
    return cores;
  };
  const bool with_core = is_to_tune(kCoreMhz, status, wanted) && cores_at(mems[0]).size() > 1;
  const bool with_mem = is_to_tune(kMemMhz, status, wanted) && mems.size() > 1;
  if (!with_core && !with_mem) return {};
  if (!with_mem) mems.resize(1);
  std::vector<Setting> settings;
  for (const unsigned mem : mems) {
    Setting setting = with_mem ? Setting{{kMemMhz, static_cast<double>(mem)}} : Setting{};
    if (!with_core) settings.push_back(setting);
    for (const unsigned core : with_core ? cores_at(mem) : std::vector<unsigned>{}) {
      setting[kCoreMhz] = static_cast<double>(core);
      settings.push_back(setting);
    }
  }
  return settings;
}

std::vector<Setting> with_power_limits(const std::vector<Setting>& clocks, const PowerLimit& limit) {
  const double top_w = std::min(limit.enforced_w, limit.set_w);
  const double steps = clocks.empty() ? kPowerStepsAlone : kPowerStepsWithClocks;
  const double step_w = std::max(5.0, 5 * std::round((top_w - limit.min_w) / steps / 5));
  std::vector<Setting> settings;
  for (int step = 0; step == 0 || top_w - step * step_w >= limit.min_w; ++step) {
    for (Setting setting : clocks.empty() ? std::vector<Setting>(1) : clocks) {
      setting[kPowerLimitW] = top_w - step * step_w;
      settings.push_back(std::move(setting));
    }
  }
  return settings;
}

}  // namespace

void narrow_run_to(const std::vector<Gpu>& gpus, Measurement& run) {
  for (const GpuReading& gpu : run.gpus) {
    for (const auto& [name, value] : gpu.counters) run.counters.erase(name);
  }
  std::erase_if(run.gpus, [&](const GpuReading& gpu) { return std::ranges::count(gpus, gpu.uuid, &Gpu::uuid) == 0; });
  run.device = device_name_of(gpus);
  total_gpu_energy(run);
  average_gpu_counters(run);
}

std::vector<std::string> knobs_to_survey(GpuHold& hold, const Measurement& as_found,
                                         const std::vector<std::string>& wanted) {
  const HoldStatus status = hold.status();
  for (const GpuReading& gpu : as_found.gpus) {
    for (const auto& [knob, reached] : {std::pair{kCoreMhz, gpu.peak_core_mhz}, {kMemMhz, gpu.mem_mhz}}) {
      const auto claimed = number_in(hold.claimed_locks(), knob);
      if (claimed && reached > *claimed + kClockToleranceMhz)
        throw bad_input("{} runs at {}={}, so it is not locked at {} as --found says", gpu.name, knob, *reached,
                        *claimed);
    }
  }
  std::vector<std::string> knobs;
  if (is_to_tune(kCoreMhz, status, wanted)) knobs.emplace_back(kCoreMhz);
  if (is_to_tune(kMemMhz, status, wanted) && working_memory_clocks(common_knobs(hold.gpus())).size() > 1)
    knobs.emplace_back(kMemMhz);
  return knobs;
}

KnobChoice choose_knobs(GpuHold& hold, const Measurement& as_found, const std::vector<std::string>& wanted,
                        const Goal& goal) {
  const HoldStatus status = hold.status();
  const Knobs knobs = common_knobs(hold.gpus());
  const std::string label = hold.gpus().front().label();
  std::vector<Setting> settings = clock_settings(knobs, status, as_found, wanted, goal);
  if (knobs.power_limit && is_to_tune(kPowerLimitW, status, wanted) && (!wanted.empty() || settings.empty())) {
    if (wanted.empty()) note("The clocks of {} cannot be set, so its power limit is tuned.", label);
    settings = with_power_limits(settings, *knobs.power_limit);
  }
  for (const std::string& knob : wanted) {
    if (settings.empty() || !settings[0].contains(knob)) throw device_error("{} cannot be lowered on {}", knob, label);
  }
  if (settings.size() < 2) throw device_error("{} has no clock or power limit that can be lowered", label);
  return {settings[0], settings};
}

}  // namespace wattune
