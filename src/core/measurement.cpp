#include "core/measurement.hpp"

namespace wattune {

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
  if (measurement.wall_s > 0) measurement.power_w = energy_j / *measurement.wall_s;
}

}  // namespace wattune
