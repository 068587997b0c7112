// Logs that are tables: nvidia-smi's --query-gpu, amd-smi's CSV, and those of people's own scripts.
#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "logs/log_fields.hpp"
#include "logs/log_rows.hpp"
#include "logs/timestamp.hpp"

namespace wattune {
namespace {

// The most that one board can draw, and that a machine full of them can.
constexpr double kMostLoggedBoardW = 5000, kMostLoggedMachineW = 20000;

// "239.85 W" cut to "23" is still a number, but no longer looks like the rows before it.
std::size_t characters_after_whole_part(std::string_view cell) {
  return cell.size() - std::min(cell.find_first_not_of("0123456789"), cell.size());
}

std::optional<double> logged_power(const Table& table, const std::vector<FoundColumn>& powers) {
  for (const FoundColumn& power : powers) {
    const auto watts = quantity_in(table, power);
    if (!watts) continue;
    if (*watts >= 0 && *watts <= (power.unit.empty() ? kMostLoggedBoardW : kMostLoggedMachineW)) return watts;
    throw table.error(power.column,
                      fmt::format("{} W is no real power. If the column has another unit, give it, as in {}", *watts,
                                  column_option("power_mw", table.header().titles[power.column])));
  }
  return std::nullopt;
}

double logged_time(const Table& table, const LogFields& fields, TimestampReader& times) {
  const FoundColumn& time = fields.time.value();
  if (!fields.date || table.text(time.column).find(':') > 2) return times.read(table, time);
  try {
    return times.read(fmt::format("{} {}", trim(table.text(*fields.date)), trim(table.text(time.column))));
  } catch (const Error& error) {
    throw table.error(time.column, error.what());
  }
}

// Whether a row that ends with this column has been cut off if that cell looks short.
bool holds_figure(const LogFields& fields, Table::Column column) {
  const auto has_it = [&](const LogFields::Series& series) {
    return std::ranges::count(series.powers, column, &FoundColumn::column) > 0;
  };
  return std::ranges::any_of(fields.series, has_it) || (fields.time && column == fields.time->column);
}

// Some loggers end each round with a row that has a time, but neither a GPU nor a power.
bool is_end_of_round(const Table& table, const LogFields& fields) {
  const auto is_empty = [&](const FoundColumn& found) { return trim(table.text(found.column)).empty(); };
  const auto has_no_power = [&](const LogFields::Series& series) {
    return std::ranges::all_of(series.powers, is_empty);
  };
  return !fields.id.empty() && std::ranges::all_of(fields.id, is_empty) &&
         std::ranges::all_of(fields.series, has_no_power);
}

void emit_row(const Table& table, const LogFields& fields, std::optional<double> t_s, const LogRowSink& sink) {
  std::string id;
  for (const FoundColumn& part : fields.id) {
    std::string_view cell = trim(table.text(part.column));
    // pandas writes an index as 0.0 once its column has had a gap.
    if (cell.ends_with(".0") && parse_number(cell)) cell.remove_suffix(2);
    id.append(id.empty() ? "" : ":").append(cell);
  }
  const auto text_in = [&](std::optional<Table::Column> column) { return column ? trim(table.text(*column)) : ""; };
  for (const LogFields::Series& series : fields.series) {
    sink({series.id.empty() ? id : series.id, text_in(fields.name), t_s, logged_power(table, series.powers),
          text_in(fields.host), fields.limit ? quantity_in(table, *fields.limit) : std::nullopt});
  }
}

}  // namespace

std::optional<std::size_t> read_query_rows(TextInput& input, const LogOptions& options, const LogRowSink& sink) {
  auto header = find_header(input, [&](const TableHeader& line) { return is_log_header(line, options.choices); });
  if (!header && !options.columns.empty()) header = header_above_rows(input, options.columns);
  if (!header) return std::nullopt;
  Table table(input, std::move(*header));
  table.allow_any_width();
  const LogFields fields = LogFields::of(table, options.choices.for_file(input.name(), table.header()));
  if (!fields.time && !options.interval_s) {
    throw bad_input(
        "{} has no timestamps; give the time between samples with --interval, or name their column with --column "
        "timestamp=HEADER",
        input.name());
  }
  const Table::Column last = table.header().keys.size() - 1;

  TimestampReader times;
  std::size_t rows = 0, damaged = 0, short_rows = 0;
  std::map<Table::Column, std::size_t> usual_endings;  // by the column that ends the row
  while (table.next_row()) {
    ++rows;
    // The header of a restarted logger, straight after a cut-off row.
    if (trim(table.text(table.row_size() - 1)).ends_with(table.header().titles[last]) &&
        !table.header().titles[last].empty() && table.row_size() > last)
      continue;
    const bool is_short = table.row_size() <= last;
    const bool is_long = table.row_size() > last + 1 + (table.text(last + 1).empty() ? 1 : 0);
    const bool is_whole = is_short ? table.has_usual_width() : !is_long;
    if (is_whole && is_end_of_round(table, fields)) continue;
    const Table::Column end = std::min(last, table.row_size() - 1);
    const std::size_t ending = characters_after_whole_part(trim(table.text(end)));
    const auto usual = usual_endings.find(end);
    const bool cut_in_last_cell =
        !table.row_has_ending() && holds_figure(fields, end) &&
        ((usual != usual_endings.end() && ending < usual->second) || (ending == 0 && table.ends_in_mid_number()));
    if (!is_whole || cut_in_last_cell) {
      if (++damaged > most_damaged_rows(rows)) table.check_width();
      continue;
    }
    short_rows += is_short ? 1 : 0;
    usual_endings[end] = usual == usual_endings.end() ? ending : std::min(usual->second, ending);
    emit_row(table, fields, fields.time ? std::optional(logged_time(table, fields, times)) : std::nullopt, sink);
  }
  if (short_rows > 0) {
    warn("{}: {} fewer cells than the header. The last columns are taken to be the missing ones", input.name(),
         counted(short_rows, "row") + (short_rows == 1 ? " has" : " have"));
  }
  return damaged;
}

}  // namespace wattune
