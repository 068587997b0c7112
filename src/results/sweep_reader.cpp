#include <algorithm>

#include "base/json.hpp"
#include "results/sweep_columns.hpp"
#include "results/sweep_csv.hpp"

namespace wattune {
namespace {

using Column = Table::Column;

class SweepReader {
 public:
  explicit SweepReader(const Table& table) : table_(table), claimed_(table.header().keys.size()) {
    device_ = claim({"device"});
    workload_ = claim({"workload", "appname"});
    time_ = claim({"time_s", "time_ms"}).value_or(0);
    time_in_ms_ = table.header().keys[table.require({"time_s", "time_ms"})] == "time_ms";
    power_ = claim({"power_w"});
    if (!table.header().has("energy_j")) table.require({"power_w"});
    status_ = claim({"status"});
    origin_ = claim({"origin"});
    gpus_ = claim({"gpu_readings"});
    claim({"argno"});
    claim({"kernel"});
    add_knob(kCoreMhz, claim({kCoreMhz, "coref"}), "mhz");
    add_knob(kMemMhz, claim({kMemMhz, "memf"}), "mhz");
    add_knob(kPowerLimitW, claim({kPowerLimitW}), "w");
    for (const auto& [key, field] : kExtraNumberColumns) {
      if (const auto column = claim({key})) numbers_.emplace_back(*column, field);
    }
    for (const auto& [key, field] : kExtraTextColumns) {
      if (const auto column = claim({key})) texts_.emplace_back(*column, field);
    }
    for (Column column = 0; column < claimed_.size(); ++column) {
      if (claimed_[column] || table.header().keys[column].empty()) continue;
      if (lowercase(table.header().titles[column]).starts_with(kParameterPrefix)) {
        parameters_.push_back(column);
      } else if (!table.is_text(column)) {
        counters_.push_back(column);
      }
    }
  }

  Measurement read_row() const {
    Measurement row{.device = name_in(device_), .workload = name_in(workload_), .origin = Origin::recorded};
    if (status_) row.status = parsed(*status_, [](auto cell) { return kStatusNames.parse(cell); });
    if (origin_) row.origin = parsed(*origin_, [](auto cell) { return kOriginNames.parse(cell); });
    if (gpus_ && !table_.text(*gpus_).empty()) {
      row.gpus = parsed(*gpus_, [](auto cell) { return parse_json(cell).template get<std::vector<GpuReading>>(); });
    }
    for (const auto& [column, field] : texts_) row.*field = unguarded(table_.text(column));
    for (const auto& [column, field] : numbers_) row.*field = table_.number(column);
    read_setting(row);
    for (const Column column : counters_) {
      // A column of remarks may be empty near the top; only one that has shown numbers has to hold nothing else.
      const auto value = table_.has_numbers(column) ? table_.number(column) : parse_number(table_.text(column));
      if (value) row.counters[counter_name(column)] = *value;
    }
    read_time_and_power(row);
    return row;
  }

 private:
  struct Knob {
    const char* name;
    Column column;
    const char* unit;
  };

  std::optional<Column> claim(std::initializer_list<std::string_view> keys) {
    const auto column = table_.find(keys);
    if (column) claimed_[*column] = true;
    return column;
  }

  void add_knob(const char* name, std::optional<Column> column, const char* unit) {
    if (column) knobs_.push_back({name, *column, unit});
  }

  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> parsed(Column column, Parse parse) const {
    try {
      return parse(table_.text(column));
    } catch (const std::exception& error) {
      throw table_.error(column, error.what());
    }
  }

  // An export, which has the status column, may lack what was never known. A plain sweep may not.
  std::optional<double> quantity(Column column, std::string_view unit) const {
    if (status_ && !table_.number(column, unit)) return std::nullopt;
    return table_.positive_number(column, unit);
  }

  std::string name_in(std::optional<Column> column) const {
    if (!column) return "";
    const std::string_view cell = table_.text(*column);
    if (column == workload_ && !status_ && trim(cell).empty()) throw table_.error(*column, "the name is missing");
    return std::string(unguarded(status_ ? cell : trim(cell)));
  }

  // Nsight Compute's metrics keep their spelling.
  std::string counter_name(Column column) const {
    const std::string& title = table_.header().titles[column];
    return title.find("__") == std::string::npos ? table_.header().keys[column] : lowercase(unguarded(title));
  }

  void read_setting(Measurement& row) const {
    for (const Knob& knob : knobs_) {
      if (const auto value = quantity(knob.column, knob.unit)) row.setting[knob.name] = *value;
    }
    for (const Column column : parameters_) {
      const std::string_view cell = table_.text(column);
      if (cell.empty()) continue;
      row.setting[table_.header().titles[column].substr(kParameterPrefix.size())] =
          cell.starts_with('\'') ? Value(std::string(unguarded(cell))) : parse_value(cell);
    }
  }

  void read_time_and_power(Measurement& row) const {
    const char* unit = time_in_ms_ ? "ms" : "s";
    // A profile may have counters alone.
    row.time_s = row.ok() && row.counters.empty() ? table_.positive_number(time_, unit) : quantity(time_, unit);
    if (row.time_s && time_in_ms_) *row.time_s /= 1e3;
    if (power_) row.power_w = quantity(*power_, "w");
    if (!power_ || row.energy_j) row.energy_j = quantity(table_.require({"energy_j"}), "j");
    complete_energy(row);
  }

  const Table& table_;
  std::vector<bool> claimed_;
  std::optional<Column> device_, workload_, power_, status_, origin_, gpus_;
  Column time_ = 0;
  bool time_in_ms_ = false;
  std::vector<Knob> knobs_;
  std::vector<Column> parameters_, counters_;
  std::vector<std::pair<Column, std::optional<double> Measurement::*>> numbers_;
  std::vector<std::pair<Column, std::string Measurement::*>> texts_;
};

}  // namespace

bool is_sweep_header(const TableHeader& header) {
  constexpr std::array kTelling{"device",  "workload", "appname", "time_s", "time_ms",
                                "power_w", "coref",    kCoreMhz,  kMemMhz,  kPowerLimitW};
  return std::count_if(kTelling.begin(), kTelling.end(), [&](const char* key) { return header.has(key); }) >= 2;
}

void read_sweep(Table& table, const MeasurementSink& sink) {
  const SweepReader reader(table);
  while (table.next_row()) sink(reader.read_row());
}

}  // namespace wattune
