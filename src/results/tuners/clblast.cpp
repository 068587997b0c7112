#include <set>

#include "results/tuners/shared_fields.hpp"
#include "results/tuners/tuner_formats.hpp"

namespace wattune {

Measurement read_clblast_entry(const Json& header, const Json& entry) {
  const auto first_of = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (const std::string text = header.value(name, ""); !text.empty()) return std::string(trim(text));
    }
    return std::string();
  };
  Measurement run{.device = first_of({"clblast_device_name", "device"}),
                  .origin = Origin::recorded,
                  .vendor = first_of({"clblast_device_vendor", "device_vendor"}),
                  .architecture = first_of({"clblast_device_architecture"})};
  // Some vendors give one name to several chips.
  if (!run.device.empty() && !run.architecture.empty()) run.device += " [" + run.architecture + "]";

  std::set<std::string> arguments;
  for (const auto& [name, value] : header.items()) {
    if (name.starts_with("arg_") || name == "precision")
      arguments.insert(name.substr(name == "precision" ? 0 : 4) + "=" + to_text(value.get<Value>()));
  }
  run.workload = fmt::format("{}/{} ({})", header.value("kernel_family", ""), entry.value("kernel", ""),
                             join({arguments.begin(), arguments.end()}, ", "));
  for (const auto& [name, value] : entry.at("parameters").items()) add_tuned_parameter(run.setting, name, value);
  const auto time_ms = number_in(entry.at("time"));
  set_tuned_time(run, time_ms ? std::optional(*time_ms / 1e3) : std::nullopt);
  if (const auto units = number_in(header.value("device_compute_units", Json()))) run.counters[kComputeUnits] = *units;
  return run;
}

}  // namespace wattune
