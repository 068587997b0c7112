#include "base/measurement.hpp"

#include <algorithm>

namespace wattune {
namespace {

constexpr double kLeastBusyFraction = 0.05;
constexpr double kLeastShareOfBusiest = 0.25;

}  // namespace

void complete_energy(Measurement& measurement) {
  const auto span_s = measurement.wall_s ? measurement.wall_s : measurement.time_s;
  if (!(span_s > 0)) return;
  if (measurement.power_w && !measurement.energy_j) measurement.energy_j = *measurement.power_w * *span_s;
  if (measurement.energy_j && !measurement.power_w) measurement.power_w = *measurement.energy_j / *span_s;
}

void total_gpu_energy(Measurement& measurement) {
  measurement.energy_j = measurement.energy_error_j = measurement.power_w = std::nullopt;
  if (measurement.gpus.empty()) return;
  double energy_j = 0;
  double error_j = 0;
  for (const GpuReading& gpu : measurement.gpus) {
    if (!gpu.energy_j) return;
    energy_j += *gpu.energy_j;
    error_j += gpu.energy_error_j.value_or(0);
  }
  measurement.energy_j = energy_j;
  measurement.energy_error_j = error_j;
  complete_energy(measurement);
}

bool kept_busy(const Measurement& run, const GpuReading& gpu) {
  double busiest = 0;
  for (const GpuReading& other : run.gpus) busiest = std::max(busiest, other.busy_fraction.value_or(0));
  return gpu.busy_fraction >= std::max(kLeastBusyFraction, kLeastShareOfBusiest * busiest);
}

void average_gpu_counters(Measurement& measurement) {
  const auto was_busy = [&](const GpuReading& gpu) { return kept_busy(measurement, gpu); };
  const bool any_busy = std::any_of(measurement.gpus.begin(), measurement.gpus.end(), was_busy);
  Counters sums, counts;
  for (const GpuReading& gpu : measurement.gpus) {
    if (any_busy && !was_busy(gpu)) continue;
    for (const auto& [name, value] : gpu.counters) {
      sums[name] += value;
      ++counts[name];
    }
  }
  for (const auto& [name, sum] : sums) measurement.counters[name] = sum / counts[name];
}

}  // namespace wattune
