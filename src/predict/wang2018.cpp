#include "predict/wang2018.hpp"

#include <algorithm>
#include <cmath>

namespace wattune::wang2018 {
namespace {

constexpr double kWarpSize = 32;
constexpr double kCyclesThatHideAColdMiss = 2800;
constexpr double kLargestCount = 1e30;

}  // namespace

Kernel Kernel::of(const Measurement& profile, const Hints& hints) {
  std::vector<std::string> missing;
  const auto counter = [&](const char* name, double least = 0, double most = kLargestCount) {
    const auto found = profile.counters.find(name);
    if (found == profile.counters.end()) {
      missing.emplace_back(name);
      return 1.0;
    }
    if (found->second >= least && found->second <= most) return found->second;
    throw bad_input("{}: {} is {}, but must lie between {} and {}", excerpt(profile.workload), name, found->second,
                    least, most);
  };
  // Replayed passes can push a measured occupancy a little past 1.
  Kernel kernel{counter("warps", 0.5), counter("achieved_occupancy", 1e-6, 1.5)};
  const auto per_warp = [&](const char* name) { return counter(name) / kernel.warps; };
  kernel.global = per_warp("l2_read_transactions") + per_warp("l2_write_transactions");
  const double dram = per_warp("dram_read_transactions") + per_warp("dram_write_transactions");
  kernel.miss_rate = kernel.global > 0 ? std::min(1.0, dram / kernel.global) : 0;
  const double loads = per_warp("shared_load_transactions"), stores = per_warp("shared_store_transactions");
  kernel.shared = loads + stores;
  kernel.instructions = std::max(0.0, counter("inst_per_warp") - kernel.global - loads - stores / 4);
  kernel.fp64 = per_warp("inst_fp_64") / kWarpSize;
  if (hints.contains(Hint::texture)) kernel.texture = per_warp("tex_cache_transactions");
  if (hints.contains(Hint::branch)) kernel.branches = per_warp("cf_executed");
  kernel.hides_cold_miss = hints.contains(Hint::hide_cold_miss);
  if (!missing.empty()) {
    throw bad_input("the profile of {} lacks {}, which the model needs", excerpt(profile.workload),
                    join(missing, ", "));
  }
  return kernel;
}

Clocks Clocks::of(const Setting& setting, const GpuSpec& gpu) {
  return {number_in(setting, kCoreMhz).value_or(gpu.default_core_mhz),
          number_in(setting, kMemMhz).value_or(gpu.default_mem_mhz)};
}

Estimate estimate(const GpuSpec& gpu, const Kernel& kernel, Clocks clocks) {
  const double resident = gpu.warps_max * kernel.occupancy;
  const double clock_ratio = clocks.core_mhz / clocks.mem_mhz;
  const double dram_latency = gpu.a_l * clock_ratio + gpu.b_l;
  const double dram_service = (gpu.a_d / clocks.mem_mhz + gpu.b_d) * clock_ratio;
  const double latency = std::lerp(gpu.l_l2, dram_latency + dram_service, kernel.miss_rate);
  const double service = std::lerp(gpu.d_l2, dram_service, kernel.miss_rate);

  Estimate result;
  // A kernel that never touches memory has no latency to expose, however few its warps.
  if (kernel.occupancy > gpu.occupancy_threshold || kernel.global < 1 / kLargestCount) {
    const double memory = (kernel.global * service + kernel.texture * gpu.d_tex / gpu.tex_units) * resident;
    const double per_warp = gpu.d_inst * kernel.instructions * kWarpSize / gpu.cores_sm + gpu.d_sh * kernel.shared +
                            gpu.d_dp * kernel.fp64 + kernel.branches / 2;
    const double compute = per_warp * resident + gpu.l_inst + gpu.l_sh;
    result = {std::max(compute, memory), compute > memory ? Regime::full_comp : Regime::full_mem};
    if (!kernel.hides_cold_miss || result.cycles < kCyclesThatHideAColdMiss) result.cycles += dram_latency;
  } else {
    const double gap = gpu.l_inst * kernel.instructions / kernel.global;
    const double waiting = latency + gap + service * resident + (gap + latency) * (kernel.global - 1) / 4;
    const double not_waiting = gap * (resident - 1) + (gap + latency) * kernel.global / 4;
    result = {std::max(waiting, not_waiting), waiting > not_waiting ? Regime::lack_wait : Regime::lack_no_wait};
  }
  const double rounds = kernel.warps / (resident * gpu.sm_count);
  result.time_s = result.cycles * rounds / (clocks.core_mhz * 1e6);
  return result;
}

TimeRatio time_ratio(GpuSpec gpu) {
  return [gpu = std::move(gpu)](const Measurement& at_default, const Setting& setting) -> std::optional<double> {
    try {
      const Kernel kernel = Kernel::of(at_default);
      return estimate(gpu, kernel, Clocks::of(setting, gpu)).time_s /
             estimate(gpu, kernel, Clocks::of(at_default.setting, gpu)).time_s;
    } catch (const Error&) {
      return std::nullopt;
    }
  };
}

}  // namespace wattune::wang2018
