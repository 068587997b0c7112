#include <algorithm>

#include "base/text.hpp"
#include "logs/log_rows.hpp"
#include "logs/timestamp.hpp"
#include "text/table.hpp"

namespace wattune {
namespace {

bool is_query_header(const TableHeader& header) {
  return std::ranges::any_of(header.keys, [](const std::string& key) {
    return key == "timestamp" || key == "power_w" || key == "power_draw" || key == "power_draw_w" ||
           key.starts_with("power_draw_instant") || key.starts_with("power_draw_average") || key == "utilization_gpu";
  });
}

// The best first: the plain one is a one-second average on most recent GPUs.
std::vector<Table::Column> power_columns(const Table& table) {
  std::vector<Table::Column> columns;
  for (const std::string key : {"power_draw_instant", "power_draw", "power", "power_draw_average"}) {
    if (const auto column = table.find({key + "_w", key})) columns.push_back(*column);
  }
  if (columns.empty()) throw bad_input("{} has no power column; log power.draw.instant or power.draw", table.name());
  return columns;
}

// "239.85 W" cut to "23" is still a number, but no longer looks like the rows before it.
std::size_t characters_after_whole_part(std::string_view cell) {
  return cell.size() - std::min(cell.find_first_not_of("0123456789"), cell.size());
}

}  // namespace

std::optional<std::size_t> read_query_rows(TextInput& input, const std::vector<std::string>& columns,
                                           const LogRowSink& sink) {
  std::optional<TableHeader> header = find_header(input, is_query_header);
  if (!header && !columns.empty()) {
    header = {.titles = columns};
    for (const std::string& title : columns) header->keys.push_back(column_key(title));
  }
  if (!header) return std::nullopt;
  Table table(input, std::move(*header));
  table.allow_any_width();
  const std::vector<Table::Column> powers = power_columns(table);
  const auto time = table.find({"timestamp", "time", "t_s", "time_s"}), date = table.find({"date"});
  const auto id = table.find({"index", "uuid", "gpu_uuid", "pci_bus_id", "gpu_bus_id", "serial", "gpu"});
  const auto name = table.find({"name", "gpu_name"});
  const Table::Column last = table.header().keys.size() - 1;

  TimestampReader times;
  std::size_t rows = 0, damaged = 0, usual_ending = 0;
  while (table.next_row()) {
    ++rows;
    // The header of a restarted logger, straight after a cut-off row.
    if (trim(table.text(table.row_size() - 1)).ends_with(table.header().titles[last]) &&
        !table.header().titles[last].empty() && table.row_size() > last)
      continue;
    const std::size_t ending = characters_after_whole_part(trim(table.text(last)));
    const bool cut_in_last_cell =
        !table.row_has_ending() && (last == time || std::ranges::count(powers, last) > 0) && ending < usual_ending;
    if (table.row_size() <= last || table.row_size() > last + 1 + (table.text(last + 1).empty() ? 1 : 0) ||
        cut_in_last_cell) {
      // A logger that is killed and restarted damages a row now and then. More than that is another fault.
      if (++damaged > 2 + rows / 10) table.check_width();
      continue;
    }
    usual_ending = rows == 1 ? ending : std::min(usual_ending, ending);
    LogRow row{id ? trim(table.text(*id)) : "", name ? trim(table.text(*name)) : ""};
    for (auto column = powers.begin(); column != powers.end() && !row.power_w; ++column) {
      row.power_w = table.number(*column, "w");
      if (row.power_w && (*row.power_w < 0 || *row.power_w > 1e9)) throw table.error(*column, "that is no real power");
    }
    if (time && !date) row.t_s = times.read(table, *time);
    try {
      if (time && date) row.t_s = times.read(fmt::format("{} {}", trim(table.text(*date)), trim(table.text(*time))));
    } catch (const Error& error) {
      throw table.error(time.value(), error.what());
    }
    sink(row);
  }
  return damaged;
}

}  // namespace wattune
