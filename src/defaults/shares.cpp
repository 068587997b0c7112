#include "defaults/shares.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "defaults/chip_name.hpp"

namespace wattune {
namespace {

constexpr std::size_t kRunsPerValue = 4;
constexpr std::ptrdiff_t kMostSizes = 100;
constexpr double kTypicalQuantile = 0.25;

}  // namespace

std::optional<double> DeviceShares::share_of(std::uint32_t setting) const {
  const auto found = std::ranges::lower_bound(shares, std::pair(setting, 0.0));
  return found != shares.end() && found->first == setting ? std::optional(found->second) : std::nullopt;
}

ShareCollector::Device& ShareCollector::device_of(Kernel& kernel, const Measurement& run) {
  const auto [known, is_new_name] = chip_names_.try_emplace(run.device);
  if (is_new_name) known->second = chip_name(run.device);
  const std::string key = lowercase(known->second);
  const double units = run.counters.contains(kComputeUnits) ? run.counters.at(kComputeUnits) : 0;
  const auto [first, last] = kernel.positions.equal_range(key);
  auto found = std::find_if(first, last, [&](const auto& entry) {
    const double own = kernel.devices[entry.second].chip.compute_units;
    return own == units || own == 0 || units == 0;
  });
  if (found == last) {
    if (std::distance(first, last) == kMostSizes)
      throw bad_input("{} comes in more than {} sizes", excerpt(run.device), kMostSizes);
    found = kernel.positions.emplace(key, kernel.devices.size());
    kernel.devices.push_back({known->second});
  }
  Device& device = kernel.devices[found->second];
  device.chip.compute_units = std::max(device.chip.compute_units, units);
  if (device.chip.spellings.insert(run.device).second || device.runs.empty())
    held_.add(values_in(run) + values_in(kernel.name), "the input");
  return device;
}

void ShareCollector::add(const Measurement& run) {
  if (!is_a_result(run) || run.counters.contains(kWarmUp) || run.status == Status::cut_short) return;
  if (run.ok() && (!run.time_s || (!run.energy_j && goal_.objective != Objective::time))) return;
  Setting knobs;
  std::string key = setting_key(run.setting), name = run.workload;
  for (const auto& [parameter, value] : run.setting) {
    if (is_knob(parameter)) knobs[parameter] = value;
    const bool is_precision = parameter == "PRECISION" || parameter == "precision";
    if (is_precision && name.find("precision=") == std::string::npos) name += " precision=" + to_text(value);
  }
  if (key.empty()) return;

  const auto [position, is_new_kernel] = positions_.try_emplace(name, kernels_.size());
  Kernel& kernel = is_new_kernel ? kernels_.emplace_back(Kernel{name}) : kernels_[position->second];
  kernel.origin = std::max(kernel.origin, run.origin);
  Device& device = device_of(kernel, run);
  const auto hold = [&](std::size_t values) { held_.add(values, "the input"); };
  const double source = run.counters.contains(kSourceDigest) ? run.counters.at(kSourceDigest) : 0;
  // Only the newest source counts, and only the highest knobs, which is where a shipped default will run.
  if (device.runs.empty() || knobs > device.knobs || source != device.source) {
    if (device.runs.empty())
      device.family = run.vendor.empty() ? family_of(run.device) : GpuFamily{run.vendor, run.architecture};
    device.runs.clear();
    device.knobs = knobs;
    device.source = source;
  }
  if (knobs != device.knobs) return;
  const auto [entry, is_new] = kernel.numbers.try_emplace(std::move(key), kernel.settings.size());
  if (is_new) {
    hold(2 + values_in(run.setting));
    std::erase_if(kernel.settings.emplace_back(run.setting),
                  [](const auto& parameter) { return is_knob(parameter.first); });
  }
  device.runs.push_back({entry->second, run.status, run.ok() ? goal_.cost(run) : 0});
  if (device.runs.size() % kRunsPerValue == 0) hold(1);
}

std::optional<DeviceShares> ShareCollector::shares_of(Device& device) {
  DeviceShares result{.name = device.name, .family = device.family, .chip = device.chip};
  std::ranges::stable_sort(device.runs, {}, &Run::setting);
  double least = INFINITY;
  for (auto run = device.runs.begin(); run != device.runs.end();) {
    const std::uint32_t setting = run->setting;
    double sum = 0, count = 0;
    bool wrong = false;
    for (; run != device.runs.end() && run->setting == setting; ++run) {
      sum += run->cost;
      count += run->status == Status::ok ? 1 : 0;
      wrong = wrong || run->status == Status::wrong_result;
    }
    const double cost = count > 0 && !wrong ? sum / count : INFINITY;
    result.shares.emplace_back(setting, cost);
    if (cost < least) std::tie(least, result.best) = std::pair(cost, setting);
  }
  device.runs = {};
  if (std::isinf(least)) return std::nullopt;
  std::vector<double> working;
  for (auto& [setting, value] : result.shares) {
    value = least / value;
    if (value > 0) working.push_back(value);
  }
  result.typical = quantile(std::move(working), kTypicalQuantile);
  return result;
}

std::vector<KernelShares> ShareCollector::finish() {
  std::vector<KernelShares> all;
  for (Kernel& kernel : kernels_) {
    KernelShares shares{kernel.name, std::move(kernel.settings), {}, std::move(kernel.numbers), kernel.origin};
    for (Device& device : kernel.devices) {
      if (kernel.positions.count(lowercase(device.name)) > 1)
        device.name += fmt::format(" ({} compute units)", device.chip.compute_units);
      if (auto own = shares_of(device)) shares.devices.push_back(std::move(*own));
    }
    if (!shares.devices.empty()) all.push_back(std::move(shares));
  }
  return all;
}

}  // namespace wattune
