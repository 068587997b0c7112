#include "base/json.hpp"
#include "results/sweep_columns.hpp"
#include "results/sweep_csv.hpp"

namespace wattune {
namespace {

std::string number_cell(std::optional<double> value) { return value ? number_text(*value) : ""; }

std::string value_cell(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return to_text(value);
  // The guard also keeps "" from being absent, and "5" from being a number.
  const bool reads_back = !text->empty() && parse_value(*text) == value;
  return reads_back ? csv_text(*text) : "'" + *text;
}

}  // namespace

void SweepWriter::include_columns_of(const Measurement& measurement) {
  for (const auto& [name, value] : measurement.setting) setting_names_.insert(name);
  for (const auto& [name, value] : measurement.counters) counter_names_.insert(name);
}

std::string SweepWriter::header() const {
  std::vector<std::string> cells{"device", "workload"};
  for (const std::string& name : setting_names_) {
    cells.push_back(is_knob(name) ? name : csv_text(std::string(kParameterPrefix) + name));
  }
  cells.insert(cells.end(), {"time_s", "power_w"});
  for (const auto& [key, field] : kExtraNumberColumns) cells.emplace_back(key);
  cells.insert(cells.end(), {"status", "origin"});
  for (const auto& [key, field] : kExtraTextColumns) cells.emplace_back(key);
  for (const std::string& name : counter_names_) cells.push_back(csv_text(name));
  return join(cells, ",") + ",gpu_readings\n";
}

std::string SweepWriter::row(const Measurement& measurement) const {
  std::vector<std::string> cells{csv_text(measurement.device), csv_text(measurement.workload)};
  for (const std::string& name : setting_names_) {
    const auto found = measurement.setting.find(name);
    cells.push_back(found == measurement.setting.end() ? "" : value_cell(found->second));
  }
  cells.insert(cells.end(), {number_cell(measurement.time_s), number_cell(measurement.power_w)});
  for (const auto& [key, field] : kExtraNumberColumns) cells.push_back(number_cell(measurement.*field));
  cells.insert(cells.end(), {kStatusNames.of(measurement.status), kOriginNames.of(measurement.origin)});
  for (const auto& [key, field] : kExtraTextColumns) cells.push_back(csv_text(measurement.*field));
  for (const std::string& name : counter_names_) {
    const auto found = measurement.counters.find(name);
    cells.push_back(found == measurement.counters.end() ? "" : number_text(found->second));
  }
  cells.push_back(measurement.gpus.empty() ? "" : csv_text(json_text(measurement.gpus)));
  return join(cells, ",") + "\n";
}

}  // namespace wattune
