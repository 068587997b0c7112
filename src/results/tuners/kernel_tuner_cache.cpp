#include <set>

#include "results/tuners/shared_fields.hpp"
#include "results/tuners/tuner_formats.hpp"

namespace wattune {
namespace {

// What the tuner itself spent, which says nothing about the kernel.
constexpr std::array kTunerTimes{"compile_time", "verification_time", "benchmark_time", "strategy_time",
                                 "framework_time"};

}  // namespace

std::optional<Measurement> read_cache_entry(const Json& header, const Json& entry) {
  Measurement run{.device = header.value("device_name", ""),
                  .workload = sized_workload(header.value("kernel_name", ""), header.value("problem_size", Json())),
                  .origin = Origin::recorded};
  const Json& names = header.at("tune_params_keys");
  for (const Json& name : names) add_tuned_parameter(run.setting, name, entry.at(name.get_ref<const std::string&>()));
  // The failure's name stands in place of the objective, which need not be the time.
  for (const auto& [name, value] : entry.items()) {
    if (run.setting.contains(name)) continue;
    const auto number = number_in(value);
    const bool names_failure = !number && value.is_string() &&
                               (name == "__error__" || name == "time" || name == header.value("objective", ""));
    if (names_failure) run.detail = value;
    const bool is_figure = number && name != "time" && std::ranges::count(kTunerTimes, name) == 0;
    if (is_figure && std::find(names.begin(), names.end(), name) == names.end()) add_tuned_figure(run, name, *number);
  }
  if (run.detail == "InvalidConfig") return std::nullopt;
  if (!run.detail.empty())
    run.status = run.detail == "CompilationFailedConfig" ? Status::compile_error : Status::failed;
  const auto time_ms = number_in(entry.value("time", Json()));
  set_tuned_time(run, time_ms ? std::optional(*time_ms / 1e3) : std::nullopt);
  complete_energy(run);
  return run;
}

void write_cache(OutputFile& file, const Recording& recording) {
  std::map<std::string, std::set<Value>> values;
  for (const auto& [setting, run] : recording.rows) {
    for (const auto& [name, value] : setting) values[name].insert(value);
  }
  const auto [kernel, size] = kernel_and_size(recording.workload);
  Json header{
      {"device_name", recording.device}, {"kernel_name", kernel}, {"problem_size", size}, {"objective", "time"}};
  for (const auto& [name, sorted] : values) {
    header["tune_params_keys"].push_back(kernel_tuner_name(name));
    header["tune_params"][kernel_tuner_name(name)] = sorted;
  }
  std::string text = json_text(header);
  text.back() = ',';
  file.write(text + "\n\"cache\": {");
  const char* separator = "\n";
  for (const auto& [setting, run] : recording.rows) {
    if (setting.size() != values.size())
      throw bad_input("a cache needs the same parameters in every row, and {} lacks some", excerpt(to_text(setting)));
    Json entry;
    std::vector<std::string> key;
    for (const auto& [name, value] : setting) {
      entry[kernel_tuner_name(name)] = value;
      key.push_back(to_text(value));
    }
    if (run.ok() && run.time_s) {
      entry["time"] = *run.time_s * 1e3;
      if (run.energy_j) entry.update({{"nvml_energy", run.energy_j}, {"nvml_power", run.power_w}});
      for (const auto& [name, value] : run.counters) entry.emplace(name, value);
    } else {
      // Older versions look in the first place, and newer ones in the second.
      entry["time"] = entry["__error__"] =
          run.status == Status::compile_error ? "CompilationFailedConfig" : "RuntimeFailedConfig";
    }
    for (const char* name : kTunerTimes) entry[name] = 0;
    file.write(fmt::format("{}{}: {}", std::exchange(separator, ",\n"), json_text(join(key, ",")), json_text(entry)));
  }
  // Kernel Tuner takes a file with any other ending to be unclosed.
  file.write("}\n}");
}

}  // namespace wattune
