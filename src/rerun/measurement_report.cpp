#include "rerun/measurement_report.hpp"

#include "base/json.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

std::string whole(std::optional<double> value, const char* unit) {
  return value ? fmt::format("{:.0f} {}", *value, unit) : "unknown";
}

}  // namespace

std::string measurement_text(const Measurement& measurement, const std::string& why_no_gpu) {
  std::string text =
      fmt::format("Time        {}\n", duration_text(measurement.time_s ? measurement.time_s : measurement.wall_s));
  text += "GPU energy  " + energy_text(measurement.energy_j, measurement.energy_error_j);
  if (measurement.power_w) text += fmt::format(" ({} on average)", power_text(measurement.power_w));
  if (measurement.gpus.empty()) text += ": " + why_no_gpu;
  text += "\n";
  if (measurement.cpu_energy_j) text += fmt::format("CPU energy  {}\n", energy_text(measurement.cpu_energy_j));
  if (measurement.gpus.empty()) return text;
  TextTable table({"GPU", "UUID", "energy>", "busy>", "core>", "memory>", "hottest>", "throttled by"});
  for (const GpuReading& gpu : measurement.gpus) {
    table.add({gpu.name, gpu.uuid.substr(0, 12), energy_text(gpu.energy_j, gpu.energy_error_j),
               percent_text(gpu.busy_fraction), whole(gpu.core_mhz, "MHz"), whole(gpu.mem_mhz, "MHz"),
               whole(gpu.temperature_c, "C"),
               gpu.throttle_reasons.empty() ? "nothing" : join(gpu.throttle_reasons, ", ")});
  }
  return text + table.text();
}

Json measurement_json(const Measurement& measurement) {
  return {{"status", kStatusNames.of(measurement.status)},
          {"setting", measurement.setting},
          {"time_s", measurement.time_s ? measurement.time_s : measurement.wall_s},
          {"gpu_energy_j", measurement.energy_j},
          {"gpu_energy_error_j", measurement.energy_error_j},
          {"gpu_power_w", measurement.power_w},
          {"cpu_energy_j", measurement.cpu_energy_j},
          {"counters", measurement.counters},
          {"devices", measurement.gpus}};
}

void warn_about_energy(const Measurement& measurement) {
  for (const GpuReading& gpu : measurement.gpus) {
    if (gpu.energy_note.empty()) continue;
    warn("{} ({:.12}){}: {}", gpu.name, gpu.uuid, gpu.energy_j ? "" : " has no energy figure", gpu.energy_note);
  }
}

void warn_about_other_work(const Measurement& measurement) {
  for (const GpuReading& gpu : measurement.gpus) {
    if (gpu.other_processes.empty()) continue;
    warn("the energy of {} ({:.12}) includes work that is not this command's: {}", gpu.name, gpu.uuid,
         join(gpu.other_processes, "; "));
  }
}

}  // namespace wattune
