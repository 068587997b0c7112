#include "control/limits.hpp"

#include <algorithm>

#include "device/knob_errors.hpp"

namespace wattune {

void lower_ceiling(Setting& ceiling, const Setting& limits) {
  for (const auto& [knob, limit] : limits)
    ceiling[knob] = std::min(ceiling.try_emplace(knob, limit).first->second, limit);
}

Setting supported_setting(const std::vector<Gpu>& gpus, const Setting& setting, const Setting& ceiling) {
  for (const auto& [name, value] : setting) {
    if (!is_knob(name) || !number_in(setting, name)) {
      throw bad_input("'{}' is not a GPU knob; use core_mhz, mem_mhz or power_limit_w", excerpt(name));
    }
  }
  const auto is_other_vendors = [&](const Gpu& gpu) { return gpu.vendor != gpus[0].vendor; };
  if (!setting.empty() && std::ranges::any_of(gpus, is_other_vendors))
    throw bad_input("one setting cannot serve {}; choose one vendor's with --gpu", model_of(gpus));
  const Knobs knobs = common_knobs(gpus);
  const std::string label = gpus.size() == 1 ? gpus[0].label() : device_name_of(gpus);
  const auto check_range = [&](const char* knob, double wanted, double low, double high) {
    if (wanted < low || wanted > high)
      throw bad_input("{}={} is impossible on {}, which takes {} to {}", knob, wanted, label, low, high);
    if (const auto most = number_in(ceiling, knob); most && wanted > *most)
      throw bad_input("{}={} is above the {} that {} was found at", knob, wanted, *most, label);
  };
  const auto listed_clock = [&](const char* knob, double wanted, const std::vector<unsigned>& clocks) {
    check_range(knob, wanted, clocks.front(), clocks.back());
    return *std::prev(std::upper_bound(clocks.begin(), clocks.end(), wanted));
  };

  if (const auto watts = number_in(setting, kPowerLimitW)) {
    if (!knobs.power_limit) throw KnobUnsupported(label + " has no power limit to set");
    check_range(kPowerLimitW, *watts, knobs.power_limit->min_w, knobs.power_limit->max_w);
  }
  const auto core = number_in(setting, kCoreMhz);
  const auto mem = number_in(setting, kMemMhz);
  if (!core && !mem) return setting;
  if (knobs.core_mhz_by_mem.empty()) throw KnobUnsupported(label + " lists no clocks that can be set");

  Setting result = setting;
  const unsigned mem_mhz = mem ? listed_clock(kMemMhz, *mem, knobs.clocks(kMemMhz)) : knobs.clocks(kMemMhz).back();
  if (mem) result[kMemMhz] = static_cast<double>(mem_mhz);
  if (core) result[kCoreMhz] = static_cast<double>(listed_clock(kCoreMhz, *core, knobs.core_mhz_by_mem.at(mem_mhz)));
  return result;
}

}  // namespace wattune
