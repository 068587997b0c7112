#include "core/measurement.hpp"

namespace wattune {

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

}  // namespace wattune
