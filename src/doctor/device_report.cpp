#include "doctor/device_report.hpp"

#include "base/json.hpp"
#include "profile/sensor_text.hpp"

namespace wattune {
namespace {

std::string range_text(const std::vector<unsigned>& clocks, std::optional<unsigned> now) {
  const std::string state = now ? fmt::format(", now {}", *now) : "";
  if (clocks.empty()) return "cannot be set" + state;
  if (clocks.size() == 1) return fmt::format("only {}", clocks[0]);
  return fmt::format("{} to {}, {} values{}", clocks.front(), clocks.back(), clocks.size(), state);
}

Json range_json(const std::vector<unsigned>& clocks, std::optional<unsigned> now) {
  if (clocks.empty()) return nullptr;
  return {{"min", clocks.front()}, {"max", clocks.back()}, {"now", now}, {"values", clocks}};
}

}  // namespace

std::string device_text(const Gpu& gpu, const Permission& permission) {
  const Knobs knobs = gpu.device->knobs();
  const GpuState state = gpu.device->state();
  const auto& limit = knobs.power_limit;
  const auto line = [](const char* label, const std::string& value) {
    return fmt::format("  {:<15}{}\n", label, value);
  };
  return fmt::format("GPU {}: {}\n", gpu.index, printable(gpu.name)) + line("UUID", gpu.uuid) +
         line("sensors", sensors_text(gpu.sensors)) +
         line(kCoreMhz, range_text(knobs.clocks(kCoreMhz), state.core_mhz) +
                            (knobs.uses_application_clocks ? " (application clocks)" : "")) +
         line(kMemMhz, range_text(knobs.clocks(kMemMhz), state.mem_mhz)) +
         line(kPowerLimitW,
              limit ? fmt::format("{} to {}, now {}", limit->min_w, limit->max_w, limit->set_w) : "cannot be set") +
         line("may set them", fmt::format("{} ({})",
                                          !permission.may_set   ? "perhaps"
                                          : *permission.may_set ? "yes"
                                                                : "no",
                                          permission.reason));
}

Json device_json(const Gpu& gpu, const Permission& permission) {
  const Knobs knobs = gpu.device->knobs();
  const GpuState state = gpu.device->state();
  const auto& limit = knobs.power_limit;
  return {
      {"index", gpu.index},
      {"uuid", gpu.uuid},
      {"name", gpu.name},
      {"sensors",
       {{"energy_counter", gpu.sensors.has_counter},
        {"power", gpu.sensors.has_power},
        {"calibrated", gpu.sensors.calibrated},
        {"period_s", gpu.sensors.timing.period_s},
        {"window_s", gpu.sensors.timing.window_s},
        {"lag_s", gpu.sensors.timing.lag_s}}},
      {"knobs",
       {{kCoreMhz, range_json(knobs.clocks(kCoreMhz), state.core_mhz)},
        {kMemMhz, range_json(knobs.clocks(kMemMhz), state.mem_mhz)},
        {kPowerLimitW, limit ? Json{{"min", limit->min_w}, {"max", limit->max_w}, {"now", limit->set_w}} : Json()}}},
      {"uses_application_clocks", knobs.uses_application_clocks},
      {"may_set", permission.may_set},
      {"may_set_reason", permission.reason}};
}

}  // namespace wattune
