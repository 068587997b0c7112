#include "text/table_layout.hpp"

#include "base/text.hpp"
#include "text/numbers.hpp"
#include "text/unit_names.hpp"

namespace wattune {

bool is_fence_or_log(std::string_view line) {
  // A spreadsheet saves a message in quotes.
  if (line.starts_with('"')) line.remove_prefix(1);
  return line.starts_with("```") || (line.starts_with("==") && line.find("== ", 2) < line.find_first_of(",;\t|"));
}

bool repeats_titles(const CsvSplitter& row, const std::vector<std::string>& titles) {
  bool any_title = false;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (i >= titles.size() || trim(row[i]) != titles[i]) return false;
    any_title = any_title || !titles[i].empty();
  }
  return any_title;
}

bool is_blank_or_comment(const CsvSplitter& row, std::size_t header_width) {
  std::size_t filled = 0;
  for (std::size_t i = 0; i < row.size() && filled < 2; ++i) filled += trim(row[i]).empty() ? 0 : 1;
  return filled == 0 || (row[0].starts_with('#') && (filled == 1 || row.size() != header_width));
}

bool is_units_row(const CsvSplitter& row) {
  std::size_t units = 0, others = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::string_view cell = bare_unit(row[i]);
    if (read_number(cell).is_number()) return false;
    if (!cell.empty()) ++(unit_scale(cell) ? units : others);
  }
  return units > others;
}

std::string_view bare_unit(std::string_view cell) {
  cell = trim(cell);
  const bool enclosed =
      (cell.starts_with('[') && cell.ends_with(']')) || (cell.starts_with('(') && cell.ends_with(')'));
  if (enclosed) cell = cell.substr(1, cell.size() - 2);
  return cell == "-" ? "" : cell;
}

}  // namespace wattune
