#include "base/json.hpp"
#include "bench/bench_report.hpp"
#include "text/csv.hpp"

namespace wattune {
namespace {

Json summary_json(const std::optional<Summary>& summary) {
  if (!summary) return {};
  return {{"mean", summary->mean},   {"median", summary->median}, {"stddev", summary->stddev},
          {"error", summary->error}, {"min", summary->min},       {"max", summary->max}};
}

std::string value_cell(const Value& value) {
  return std::holds_alternative<double>(value) ? to_text(value) : csv_text(to_text(value));
}

std::vector<std::string> names_in(const BenchPlan& plan) {
  std::vector<std::string> names;
  for (const ParameterGrid* grid : {&plan.points, &plan.knobs}) {
    for (const Parameter& parameter : grid->parameters()) names.push_back(parameter.name);
  }
  return names;
}

// The start of a header, and of a row.
std::string leading_titles(const std::vector<std::string>& names) {
  std::string text = "command";
  for (const std::string& name : names) text += "," + csv_text(name);
  return text;
}

std::string leading_cells(const BenchResult& result, const std::vector<std::string>& names) {
  std::string text = csv_text(result.command);
  for (const std::string& name : names) text += "," + value_cell(result.setting.at(name));
  return text;
}

std::string mean_cell(const BenchResult& result) {
  return "," + (result.ok() ? number_text(result.time_s.value().mean) : "");
}

void write_by_knobs(OutputFile& file, const BenchPlan& plan, const std::vector<BenchResult>& results) {
  const std::size_t commands = plan.commands.size();
  file.write("command");
  for (std::size_t cell = 0; cell < results.size(); cell += commands) {
    file.write("," + csv_text(results[cell].setting.empty() ? "time_s" : to_text(results[cell].setting)));
  }
  for (std::size_t command = 0; command < commands; ++command) {
    file.write("\n" + csv_text(plan.workload(command)));
    for (std::size_t cell = command; cell < results.size(); cell += commands) file.write(mean_cell(results[cell]));
  }
  file.write("\n");
}

}  // namespace

Json bench_result_json(const BenchResult& result) {
  Json json{{"command", result.command},
            {"setting", result.setting},
            {"status", kStatusNames.of(result.status)},
            {"detail", name_json(result.detail)},
            {"runs", result.runs},
            {"time_s", summary_json(result.time_s)},
            {"gpu_energy_j", summary_json(result.gpu_energy_j)},
            {"cpu_energy_j", summary_json(result.cpu_energy_j)},
            {"user_s", result.user_s},
            {"system_s", result.system_s},
            {"peak_memory_bytes", result.peak_memory_bytes},
            {"gpu_uuids", result.gpu_uuids},
            {"flags", result.flags}};
  for (const auto& [name, ratio] : {std::pair{"speedup", result.speedup},
                                    {"energy_ratio", result.energy_ratio},
                                    {"knob_time_ratio", result.knob_time_ratio},
                                    {"knob_energy_ratio", result.knob_energy_ratio},
                                    {"efficiency", result.efficiency}}) {
    json[name] = ratio ? Json(ratio->value) : Json();
    json[std::string(name) + "_error"] = ratio ? ratio->error : std::nullopt;
  }
  return json;
}

void write_bench_json(OutputFile& file, const BenchPlan& plan, const BenchSource& source) {
  const Json scaling = plan.threads.empty()
                           ? Json()
                           : Json{{"parameter", plan.threads}, {"kind", plan.weak_scaling ? "weak" : "strong"}};
  file.write(fmt::format("{{\"scaling\":{},\"results\":[", json_text(scaling)));
  const char* separator = "\n";
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    for (const BenchResult& result : source(point))
      file.write(std::exchange(separator, ",\n") + json_text(bench_result_json(result)));
  }
  file.write("\n]}\n");
}

void write_bench_csv(OutputFile& file, const BenchPlan& plan, const BenchSource& source) {
  static const std::vector<std::string> kFields{"status",
                                                "runs",
                                                "time_s/mean",
                                                "time_s/median",
                                                "time_s/stddev",
                                                "time_s/error",
                                                "time_s/min",
                                                "time_s/max",
                                                "gpu_energy_j/mean",
                                                "gpu_energy_j/error",
                                                "cpu_energy_j/mean",
                                                "cpu_energy_j/error",
                                                "user_s",
                                                "system_s",
                                                "peak_memory_bytes",
                                                "speedup",
                                                "speedup_error",
                                                "energy_ratio",
                                                "energy_ratio_error",
                                                "knob_time_ratio",
                                                "knob_energy_ratio",
                                                "efficiency",
                                                "efficiency_error"};
  const std::vector<std::string> names = names_in(plan);
  std::string titles = join(kFields, ",");
  std::ranges::replace(titles, '/', '_');
  file.write(fmt::format("{},{},flags\n", leading_titles(names), titles));
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    for (const BenchResult& result : source(point)) {
      const Json json = bench_result_json(result);
      file.write(leading_cells(result, names));
      for (const std::string& field : kFields) {
        const Json::json_pointer path("/" + field);
        file.write("," + (json.contains(path) && !json[path].is_null() ? to_text(json[path].get<Value>()) : ""));
      }
      file.write("," + join(result.flags, " ") + "\n");
    }
  }
}

void write_bench_wide_csv(OutputFile& file, const BenchPlan& plan, const BenchSource& source) {
  if (plan.points.parameters().empty()) return write_by_knobs(file, plan, source(0));
  const Parameter& across = plan.points.parameters().front();
  // A parameter that moves in step with the first has no single value in a row.
  const Setting first = plan.points.at(0),
                last = plan.points.at(plan.points.with_value(0, 0, across.values.size() - 1));
  std::vector<std::string> names = names_in(plan);
  std::erase_if(names, [&](const std::string& name) {
    return name == across.name || (!is_knob(name) && first.at(name) != last.at(name));
  });
  file.write(leading_titles(names));
  for (const Value& value : across.values) file.write("," + csv_text(across.name + "=" + to_text(value)));
  file.write("\n");
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    if (plan.points.value_index(point, 0) != 0) continue;
    std::vector<std::string> rows(plan.cells());
    for (std::size_t column = 0; column < across.values.size(); ++column) {
      const std::vector<BenchResult> results = source(plan.points.with_value(point, 0, column));
      for (std::size_t cell = 0; cell < rows.size(); ++cell) {
        rows[cell] += (column == 0 ? leading_cells(results[cell], names) : "") + mean_cell(results[cell]);
      }
    }
    file.write(join(rows, "\n") + "\n");
  }
}

}  // namespace wattune
