#include "results/sweep_rows.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "results/sweep_columns.hpp"

namespace wattune {
namespace {

// The most that one board can draw, and that a machine full of them can.
constexpr double kMostBoardW = 5000, kMostMachineW = 20000;
constexpr double kLeastClockMhz = 50, kMostClockMhz = 20000;

// "1:23.5" or "0:01:23.5".
std::optional<double> stopwatch_s(std::string_view cell) {
  const auto parts = split(cell, ':');
  if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const double number = parse_number(part).value_or(-1);
    if (number < 0) return std::nullopt;
    seconds = 60 * seconds + number;
  }
  return seconds;
}

}  // namespace

SweepRowReader::SweepRowReader(const Table& table, const ColumnChoices& choices)
    : table_(table), fields_(SweepFields::of(table, choices)), claimed_(table.header().keys.size()) {
  for (const auto& found : {fields_.device, fields_.time, fields_.power, fields_.energy}) {
    if (found) claimed_[found->column] = true;
  }
  for (const auto* several : {&fields_.workload, &fields_.gpu, &fields_.repeat}) {
    for (const FoundColumn& found : *several) claimed_[found.column] = true;
  }
  for (const auto& [knob, found] : fields_.knobs) claimed_[found.column] = true;
  status_ = claim("status");
  origin_ = claim("origin");
  gpus_ = claim("gpu_readings");
  for (const auto& [key, field] : kExtraNumberColumns) {
    if (const auto column = claim(key)) numbers_.emplace_back(*column, field);
  }
  for (Table::Column column = 0; column < claimed_.size(); ++column) {
    const std::string& key = table.header().keys[column];
    if (claimed_[column] || key.empty()) continue;
    if (lowercase(table.header().titles[column]).starts_with(kParameterPrefix)) {
      parameters_.push_back(column);
      continue;
    }
    const auto* text = std::ranges::find(kExtraTextColumns, key, [](const auto& entry) { return entry.first; });
    if (text != kExtraTextColumns.end()) {
      texts_.emplace_back(column, text->second);
    } else if (!table.is_text(column) && key != "argno" && key != "kernel") {
      counters_.push_back(column);
    }
    if (!is_export()) others_.push_back(column);
  }
}

std::optional<Table::Column> SweepRowReader::claim(std::string_view key) {
  const auto column = table_.find({key});
  if (!column || claimed_[*column]) return std::nullopt;
  claimed_[*column] = true;
  return column;
}

bool SweepRowReader::is_figure(Table::Column column) const {
  const auto is_there = [&](const std::optional<FoundColumn>& found) { return found && found->column == column; };
  return is_there(fields_.time) || is_there(fields_.power) || is_there(fields_.energy) ||
         std::ranges::any_of(fields_.knobs, [&](const auto& knob) { return is_there(knob.second); });
}

SweepRow SweepRowReader::read() const {
  SweepRow result{{.device = fields_.device ? name_in(fields_.device->column) : "",
                   .workload = workload(),
                   .origin = Origin::recorded}};
  Measurement& row = result.run;
  if (status_) row.status = parsed(*status_, [](auto cell) { return kStatusNames.parse(cell); });
  if (origin_) row.origin = parsed(*origin_, [](auto cell) { return kOriginNames.parse(cell); });
  if (gpus_ && !table_.text(*gpus_).empty())
    row.gpus = parsed(*gpus_, [](auto cell) { return parse_json(cell).template get<std::vector<GpuReading>>(); });
  for (const auto& [column, field] : texts_) row.*field = unguarded(table_.text(column));
  for (const auto& [column, field] : numbers_) row.*field = table_.number(column);
  read_setting(row);
  for (const Table::Column column : counters_) {
    // A column of remarks may be empty near the top; only one that has shown numbers has to hold nothing else.
    const auto value = table_.has_numbers(column) ? table_.number(column) : parse_number(table_.text(column));
    if (value) row.counters[counter_name(column)] = *value;
  }
  // An export may lack what was never known, and a profile may have counters alone.
  row.time_s = amount(fields_.time.value(), !is_export() || (row.ok() && row.counters.empty()));
  if (fields_.power) row.power_w = amount(*fields_.power, !is_export());
  if (fields_.energy) row.energy_j = amount(*fields_.energy, !is_export() && !fields_.power);
  if (!is_export() && fields_.energy && !fields_.power)
    check_plausible(*fields_.energy, row.energy_j.value() / row.time_s.value());
  complete_energy(row);
  for (const Table::Column column : others_) result.cells.emplace_back(trim(table_.text(column)));
  return result;
}

std::optional<double> SweepRowReader::quantity(const FoundColumn& found) const {
  const bool is_time = found.field == Field::time;
  if (const auto seconds = is_time ? stopwatch_s(trim(table_.text(found.column))) : std::nullopt) return seconds;
  const auto value = quantity_in(table_, found);
  // A power or a clock shows its unit by its size, but a time or an energy does not.
  if (value && (is_time || found.field == Field::energy) && unit_of(table_, found).empty()) {
    const std::string& title = table_.header().titles[found.column];
    throw table_.error(found.column, fmt::format("its unit is not stated. Give it, as in {} or {}",
                                                 column_option(is_time ? "time_s" : "energy_j", title),
                                                 column_option(is_time ? "time_ms" : "energy_mj", title)));
  }
  return value;
}

std::optional<double> SweepRowReader::amount(const FoundColumn& found, bool is_required) const {
  const auto value = quantity(found);
  if (!value && !is_required) return std::nullopt;
  table_.check_positive(found.column, value);
  if (!is_export() && found.field != Field::time && found.field != Field::energy) check_plausible(found, value.value());
  return value;
}

// For an energy, `value` is the power that it gives.
void SweepRowReader::check_plausible(const FoundColumn& found, double value) const {
  const std::string& title = table_.header().titles[found.column];
  if (found.field == Field::core || found.field == Field::mem) {
    if (!found.unit.empty() || (value >= kLeastClockMhz && value <= kMostClockMhz)) return;
    throw table_.error(found.column,
                       fmt::format("no GPU runs at {} MHz. Give the column's unit, as in {}", value,
                                   column_option(found.field == Field::core ? "core_ghz" : "mem_ghz", title)));
  }
  if (value <= (found.unit.empty() ? kMostBoardW : kMostMachineW)) return;
  const char* smaller = found.field == Field::energy  ? "energy_mj"
                        : found.field == Field::power ? "power_mw"
                                                      : "power_limit_mw";
  throw table_.error(
      found.column,
      fmt::format("that makes {:.6g} W, which no machine's GPUs draw. If a unit is another, give it, as in {}", value,
                  column_option(smaller, title)));
}

std::string SweepRowReader::name_in(Table::Column column) const {
  const std::string_view cell = table_.text(column);
  return std::string(unguarded(is_export() ? cell : trim(cell)));
}

std::string SweepRowReader::workload() const {
  std::vector<std::string> parts;
  for (const FoundColumn& found : fields_.workload) {
    const std::string name = name_in(found.column);
    if (!is_export() && fields_.workload.size() == 1 && name.empty())
      throw table_.error(found.column, "the name is missing");
    parts.push_back(fields_.workload.size() == 1 ? name : table_.header().keys[found.column] + "=" + name);
  }
  for (const FoundColumn& found : fields_.gpu)
    parts.push_back(table_.header().keys[found.column] + "=" + name_in(found.column));
  return join(parts, " ");
}

// Nsight Compute's metrics keep their spelling.
std::string SweepRowReader::counter_name(Table::Column column) const {
  const std::string& title = table_.header().titles[column];
  return title.find("__") == std::string::npos ? table_.header().keys[column] : lowercase(unguarded(title));
}

void SweepRowReader::read_setting(Measurement& row) const {
  for (const auto& [knob, found] : fields_.knobs) {
    if (const auto value = amount(found, !is_export())) row.setting[knob] = *value;
  }
  for (const Table::Column column : parameters_) {
    const std::string_view cell = table_.text(column);
    if (cell.empty()) continue;
    row.setting[table_.header().titles[column].substr(kParameterPrefix.size())] =
        cell.starts_with('\'') ? Value(std::string(unguarded(cell))) : parse_value(cell);
  }
}

}  // namespace wattune
