#include "workflow/knob_choice.hpp"

#include <algorithm>
#include <cmath>

#include "base/log.hpp"
#include "control/limits.hpp"
#include "device/knob_errors.hpp"
#include "device/selection.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostCoreClocks = 128;
constexpr double kPowerStepsAlone = 40, kPowerStepsWithClocks = 8;

unsigned nearest(const std::vector<unsigned>& clocks, double mhz) {
  return *std::min_element(clocks.begin(), clocks.end(),
                           [&](unsigned a, unsigned b) { return std::abs(a - mhz) < std::abs(b - mhz); });
}

// What all the held GPUs allow, and the lowest that any of them reached.
struct Common {
  Knobs knobs;
  Setting ceiling;
  double core_mhz = INFINITY, mem_mhz = INFINITY;
};

Common common_ground(const GpuHold& hold, const Measurement& run) {
  Common common{hold.gpus().front().knobs()};
  for (const Gpu& gpu : hold.gpus()) {
    const Knobs knobs = gpu.knobs();
    if (knobs.core_mhz_by_mem != common.knobs.core_mhz_by_mem) common.knobs.core_mhz_by_mem.clear();
    if (auto& limit = common.knobs.power_limit; limit && knobs.power_limit) {
      limit->min_w = std::max(limit->min_w, knobs.power_limit->min_w);
      limit->enforced_w = std::min({limit->enforced_w, knobs.power_limit->enforced_w, knobs.power_limit->set_w});
    } else {
      limit.reset();
    }
    for (const auto& [knob, value] : ceiling_of(knobs, hold.options().found.value_or(Setting{}))) {
      common.ceiling[knob] = std::min(common.ceiling.try_emplace(knob, value).first->second, value);
    }
  }
  for (const GpuReading& reading : run.gpus) {
    common.core_mhz = std::min(common.core_mhz, reading.core_mhz.value_or(INFINITY));
    common.mem_mhz = std::min(common.mem_mhz, reading.mem_mhz.value_or(INFINITY));
  }
  return common;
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

// NVML tells whether a knob works only when it is set.
bool can_set(GpuHold& hold, const char* knob, double value) {
  bool works = true;
  try {
    hold.set({{knob, value}});
  } catch (const KnobUnsupported&) {
    works = false;
  }
  hold.set({});
  return works;
}

// The first setting is the default.
std::vector<Setting> clock_settings(GpuHold& hold, const Common& common, bool with_core, bool with_mem) {
  const auto& cores_by_mem = common.knobs.core_mhz_by_mem;
  if (cores_by_mem.empty()) return {};
  std::vector<unsigned> mems;
  for (const auto& [mem, cores] : cores_by_mem) mems.push_back(mem);
  mems = clocks_up_to(mems, common.mem_mhz, number_in(common.ceiling, kMemMhz));
  if (mems.empty()) return {};
  const auto cores_at = [&](unsigned mem) {
    return clocks_up_to(cores_by_mem.at(mem), common.core_mhz, number_in(common.ceiling, kCoreMhz));
  };
  with_core = with_core && cores_at(mems[0]).size() > 1 && can_set(hold, kCoreMhz, cores_at(mems[0])[0]);
  with_mem = with_mem && mems.size() > 1 && can_set(hold, kMemMhz, mems[0]);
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
  const double steps = clocks.empty() ? kPowerStepsAlone : kPowerStepsWithClocks;
  const double step_w = std::max(5.0, 5 * std::round((limit.enforced_w - limit.min_w) / steps / 5));
  std::vector<Setting> settings;
  for (int step = 0; step == 0 || limit.enforced_w - step * step_w >= limit.min_w; ++step) {
    for (Setting setting : clocks.empty() ? std::vector<Setting>(1) : clocks) {
      setting[kPowerLimitW] = limit.enforced_w - step * step_w;
      settings.push_back(std::move(setting));
    }
  }
  return settings;
}

std::vector<Gpu> busy_gpus(const std::vector<Gpu>& gpus, const Measurement& run) {
  std::vector<Gpu> busy;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (kept_busy(run, run.gpus.at(i))) busy.push_back(gpus[i]);
  }
  if (busy.empty()) {
    throw work_failed(
        "the job did not keep {} busy, and on an idle GPU the lowest clock always wins. Check that it uses the GPU "
        "(--gpu chooses one) and runs for a second or more",
        gpus.size() == 1 ? gpus[0].label() : "any GPU");
  }
  return busy;
}

void narrow_to(const std::vector<Gpu>& gpus, Measurement& run) {
  for (const GpuReading& gpu : run.gpus) {
    for (const auto& [name, value] : gpu.counters) run.counters.erase(name);
  }
  std::erase_if(run.gpus, [&](const GpuReading& gpu) { return std::ranges::count(gpus, gpu.uuid, &Gpu::uuid) == 0; });
  run.device = device_name_of(gpus);
  total_gpu_energy(run);
  average_gpu_counters(run);
}

}  // namespace

KnobChoice choose_gpus_and_knobs(GpuHold& hold, Measurement& first_run, const std::vector<std::string>& wanted) {
  const std::vector<Gpu> busy = busy_gpus(hold.gpus(), first_run);
  for (const Gpu& gpu : busy.size() < hold.gpus().size() ? busy : std::vector<Gpu>{})
    note("Tuning {}, which the job kept busy.", gpu.label());
  hold.keep_only(busy);
  narrow_to(busy, first_run);
  for (std::size_t i = 0; i < busy.size(); ++i)
    check_locks_under_load(busy[i], first_run.gpus[i], hold.options().found);

  const auto wants = [&](const char* knob) { return std::count(wanted.begin(), wanted.end(), knob) > 0; };
  const Common common = common_ground(hold, first_run);
  const std::string label = hold.gpus().front().label();
  std::vector<Setting> settings =
      clock_settings(hold, common, wanted.empty() || wants(kCoreMhz), wanted.empty() || wants(kMemMhz));
  const auto& limit = common.knobs.power_limit;
  if ((wants(kPowerLimitW) || (wanted.empty() && settings.empty())) && limit &&
      can_set(hold, kPowerLimitW, limit->enforced_w)) {
    if (wanted.empty()) note("The clocks of {} cannot be set, so its power limit is tuned.", label);
    settings = with_power_limits(settings, *limit);
  }
  for (const std::string& knob : wanted) {
    if (settings.empty() || !settings[0].contains(knob)) throw device_error("{} cannot be lowered on {}", knob, label);
  }
  if (settings.size() < 2) throw device_error("{} has no clock or power limit that can be lowered", label);
  return {settings[0], settings};
}

}  // namespace wattune
