#include "bench/bench_summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/statistics.hpp"
#include "device/sensors.hpp"

namespace wattune {
namespace {

// Seven median deviations are about five standard ones. The share keeps a very steady command from being flagged.
constexpr double kOutlierDeviations = 7, kOutlierShare = 0.1;

void flag_odd_times(const std::vector<double>& times, std::vector<std::string>& flags) {
  if (times.size() < 3) return;
  const double middle = median(times);
  std::vector<double> deviations;
  for (const double time : times) deviations.push_back(std::abs(time - middle));
  const double limit = std::max(kOutlierDeviations * median(deviations), kOutlierShare * middle);
  const bool slow_first = times[0] - middle > limit && times[0] == std::ranges::max(times);
  if (slow_first) flags.emplace_back("slow_first_run");
  if (*std::max_element(deviations.begin() + (slow_first ? 1 : 0), deviations.end()) > limit)
    flags.emplace_back("outliers");
}

bool was_throttled(const Measurement& run) {
  const auto is_unasked = [&](const std::string& reason) {
    return reason != "clock_setting" && reason != kReliabilityReason &&
           (reason != "power_cap" || !run.setting.contains(kPowerLimitW));
  };
  return std::ranges::any_of(
      run.gpus, [&](const GpuReading& gpu) { return std::ranges::any_of(gpu.throttle_reasons, is_unasked); });
}

}  // namespace

std::optional<Summary> summary_of(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  Summary summary{mean(values), median(values), std::ranges::min(values), std::ranges::max(values)};
  if (values.size() > 1) {
    summary.stddev = stddev(values);
    summary.error = interval_of_mean(values);
  }
  return summary;
}

std::optional<Ratio> ratio_of(const std::optional<Summary>& above, const std::optional<Summary>& below, double scale) {
  if (!above || !below) return std::nullopt;
  Ratio ratio{scale * above->mean / below->mean};
  if (above->error && below->error)
    ratio.error = ratio.value * std::hypot(*above->error / above->mean, *below->error / below->mean);
  return ratio;
}

std::optional<Ratio> compare(const BenchResult& above, const BenchResult& below,
                             std::optional<Summary> BenchResult::*figure, double scale) {
  if (!above.ok() || !below.ok() || !(above.*figure)) return std::nullopt;
  return &above == &below ? Ratio{1, 0} : ratio_of(above.*figure, below.*figure, scale);
}

BenchResult summarise_runs(const std::vector<Measurement>& runs) {
  BenchResult result;
  std::vector<const Measurement*> good;
  std::set<std::string> uuids;
  for (const Measurement& run : runs) {
    result.setting = run.setting;
    result.status = run.status;
    result.detail = run.detail;
    if (run.ok()) good.push_back(&run);
    for (const GpuReading& gpu : run.gpus) uuids.insert(gpu.uuid);
  }
  result.runs = good.size();
  result.gpu_uuids.assign(uuids.begin(), uuids.end());
  // A figure that some runs lack is unknown: a mean over the runs long enough to be seen would be too high.
  const auto of_all = [&](auto value_of) {
    std::vector<double> values;
    for (const Measurement* run : good) {
      const std::optional<double> value = std::invoke(value_of, *run);
      if (!value) return std::vector<double>{};
      values.push_back(*value);
    }
    return values;
  };
  const auto counter = [&](const char* name) {
    return summary_of(of_all([name](const Measurement& run) {
      return run.counters.contains(name) ? std::optional(run.counters.at(name)) : std::nullopt;
    }));
  };
  const std::vector<double> times = of_all(&Measurement::time_s);
  result.time_s = summary_of(times);
  result.gpu_energy_j = summary_of(of_all(&Measurement::energy_j));
  result.cpu_energy_j = summary_of(of_all(&Measurement::cpu_energy_j));
  if (result.gpu_energy_j || (result.cpu_energy_j && uuids.empty())) {
    result.energy_j = summary_of(of_all([&](const Measurement& run) {
      return run.energy_j.value_or(0) + (result.cpu_energy_j ? run.cpu_energy_j.value() : 0);
    }));
  }
  if (const auto user = counter("user_s")) result.user_s = user->mean;
  if (const auto system = counter("system_s")) result.system_s = system->mean;
  if (const auto memory = counter("peak_memory_bytes")) result.peak_memory_bytes = memory->max;
  flag_odd_times(times, result.flags);
  if (std::ranges::any_of(good, [](const Measurement* run) { return was_throttled(*run); }))
    result.flags.emplace_back("throttled");
  return result;
}

}  // namespace wattune
