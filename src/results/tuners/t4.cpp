#include "base/statistics.hpp"
#include "results/tuners/shared_fields.hpp"
#include "results/tuners/tuner_formats.hpp"
#include "text/unit_names.hpp"

namespace wattune {
namespace {

constexpr std::array<std::pair<std::string_view, Status>, 5> kInvalidities{{{"correct", Status::ok},
                                                                            {"timeout", Status::timeout},
                                                                            {"compile", Status::compile_error},
                                                                            {"correctness", Status::wrong_result},
                                                                            {"runtime", Status::failed}}};

double t4_seconds_per(const std::string& unit) {
  // Published files spell it with one l.
  if (unit.empty() || lowercase(unit) == "miliseconds" || lowercase(unit) == "milliseconds") return 1e-3;
  if (const auto seconds = seconds_per(unit)) return *seconds;
  throw bad_input("'{}' is not a unit of time", excerpt(unit));
}

}  // namespace

std::optional<Measurement> read_t4_entry(const Json& header, const Json& entry) {
  const Json metadata = header.value("metadata", Json::object());
  const std::string invalidity = lowercase(entry.at("invalidity").get<std::string>());
  if (invalidity == "constraints") return std::nullopt;
  const auto* known = std::ranges::find(kInvalidities, invalidity, [](const auto& pair) { return pair.first; });
  if (known == kInvalidities.end()) throw bad_input("'{}' is not one of T4's kinds of invalidity", excerpt(invalidity));
  Measurement run{.device = metadata.value("device", ""),
                  .workload = metadata.value("kernel", ""),
                  .status = known->second,
                  .origin = Origin::recorded};
  if (run.ok() && entry.value("correctness", Json(1)) == 0) run.status = Status::wrong_result;
  for (const auto& [name, value] : entry.at("configuration").items()) add_tuned_parameter(run.setting, name, value);

  const std::string usual_unit = metadata.value("timeunit", "");
  std::optional<double> seconds;
  for (const Json& figure : entry.value("measurements", Json::array())) {
    const auto value = number_in(figure.value("value", Json()));
    if (!value) continue;
    const std::string name = figure.at("name"), unit = figure.value("unit", "");
    if (name == "time") {
      seconds = *value * t4_seconds_per(unit.empty() ? usual_unit : unit);
    } else {
      add_tuned_figure(run, name, *value * (unit == "mJ" || unit == "mW" ? 1e-3 : 1));
    }
  }
  if (!seconds && run.ok()) {
    std::vector<double> runtimes;
    for (const Json& runtime : entry.at("times").value("runtimes", Json::array())) {
      if (const auto number = number_in(runtime)) runtimes.push_back(*number);
    }
    if (!runtimes.empty()) seconds = mean(runtimes) * t4_seconds_per(usual_unit);
  }
  set_tuned_time(run, seconds);
  complete_energy(run);
  return run;
}

void write_t4(OutputFile& file, const Recording& recording) {
  const Json metadata{{"timeunit", "milliseconds"}, {"device", recording.device}, {"kernel", recording.workload}};
  file.write(fmt::format("{{\"schema_version\":\"1.0.0\",\"metadata\":{},\"results\":[", json_text(metadata)));
  const char* separator = "\n";
  for (const auto& [setting, run] : recording.rows) {
    const auto* known = std::ranges::find(kInvalidities, run.status, [](const auto& pair) { return pair.second; });
    Json entry{{"configuration", setting},
               {"times", Json::object()},
               {"invalidity", known == kInvalidities.end() ? "runtime" : known->first},
               {"correctness", run.ok() ? 1 : 0},
               {"objectives", {"time"}},
               {"measurements", Json::array()}};
    const auto add = [&](std::string_view name, double value, const char* unit) {
      entry["measurements"].push_back({{"name", name}, {"value", value}, {"unit", unit}});
    };
    if (!run.taken_at.empty()) entry["timestamp"] = run.taken_at;
    if (run.ok() && run.time_s) {
      entry["times"]["runtimes"] = {*run.time_s * 1e3};
      add("time", *run.time_s * 1e3, "ms");
      if (run.energy_j) add("energy", *run.energy_j, "J");
      for (const auto& [name, value] : run.counters) add(name, value, "");
    }
    file.write(std::exchange(separator, ",\n") + json_text(entry));
  }
  file.write("\n]}\n");
}

}  // namespace wattune
