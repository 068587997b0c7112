#include "predict/published_tables.hpp"

#include "base/held_values.hpp"
#include "base/log.hpp"
#include "base/statistics.hpp"
#include "text/table.hpp"

namespace wattune {
namespace {

bool is_published_header(const TableHeader& header) {
  return header.has("coref") && ((header.has("real") && header.has("predict")) || header.has("modelled_power"));
}

}  // namespace

bool PublishedTables::read(TextInput& input) {
  auto header = find_header(input, is_published_header);
  if (!header) return false;
  const bool is_power = header->has("modelled_power");
  std::string& file = is_power ? power_file_ : cycles_file_;
  if (!file.empty())
    throw bad_input("{} and {} are the same kind of table; study one GPU at a time", file, input.name());
  file = input.name();

  Table table(input, std::move(*header));
  const auto workload = table.require({"appname", "kernel"}), core = table.require({"coref"}),
             mem = table.require({"memf"});
  const auto measured = table.require({is_power ? "avg_power" : "real"});
  const auto modelled = table.require({is_power ? "modelled_power" : "predict"});
  for (HeldValues held; table.next_row();) {
    held.add(2 * HeldValues::kPerRow + values_in(table.text(workload)), file);
    const Setting setting{{kCoreMhz, table.positive_number(core)}, {kMemMhz, table.positive_number(mem)}};
    Cell& cell = cells_[std::string(trim(table.text(workload)))][setting];
    (is_power ? cell.power_w : cell.cycles).push_back(table.positive_number(measured));
    (is_power ? cell.modelled_power_w : cell.modelled_cycles).push_back(table.positive_number(modelled));
    if (is_power) continue;
    const auto type = table.require({"type"});
    try {
      cell.regime = wang2018::kRegimeNames.parse(table.text(type));
    } catch (const Error& error) {
      throw table.error(type, error.what());
    }
  }
  return true;
}

std::vector<ModelledSweep> PublishedTables::sweeps(const std::string& device, const Setting& chosen_default) const {
  if (cycles_file_.empty()) throw bad_input("{} is the table of power; give the table of cycles too", power_file_);
  if (power_file_.empty()) throw bad_input("{} is the table of cycles; give the table of power too", cycles_file_);
  std::vector<Recording> measured;
  std::map<std::string, Recording> modelled;
  std::size_t unpaired = 0;
  for (const auto& [workload, grid] : cells_) {
    Recording recording{device, workload};
    for (const auto& [setting, cell] : grid) {
      if (cell.cycles.empty() || cell.power_w.empty()) {
        if (unpaired++ == 0)
          warn("rows that only one table has are left out, such as '{}' at {}", excerpt(workload), to_text(setting));
        continue;
      }
      const double hz = number_in(setting, kCoreMhz).value() * 1e6;
      recording.rows[setting] = row_of(setting, mean(cell.cycles) / hz, mean(cell.power_w));
      modelled[workload].rows[setting] = row_of(setting, mean(cell.modelled_cycles) / hz, mean(cell.modelled_power_w));
    }
    if (!recording.rows.empty()) measured.push_back(std::move(recording));
  }
  assign_defaults(measured, chosen_default);
  if (measured.empty())
    throw bad_input("{} and {} share no workload at the default setting", cycles_file_, power_file_);
  std::vector<ModelledSweep> sweeps;
  for (Recording& recording : measured) {
    Recording& model = modelled.at(recording.workload);
    model.default_setting = recording.default_setting;
    const auto regime = cells_.at(recording.workload).at(recording.default_setting.value()).regime;
    sweeps.push_back({std::move(recording), std::move(model), regime});
  }
  return sweeps;
}

}  // namespace wattune
