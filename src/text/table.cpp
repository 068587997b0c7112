#include "text/table.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "text/table_layout.hpp"
#include "text/unit_names.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostColumns = 20'000;
constexpr std::size_t kProfiledRows = 200, kLinesAboveLooseHeader = 100;
constexpr std::string_view kSeparators = ",;\t|";
// A number that has lost a whole digit is at most about a tenth of what it was.
constexpr double kCutNumberShare = 0.2;
constexpr std::size_t kRowsToShowFixedDecimals = 8;

CsvSplitter splitter_for(const TableHeader& header) { return CsvSplitter(header.separator, !header.has("date")); }

std::size_t decimals_in(std::string_view cell) { return cell.size() - std::min(cell.find_first_of(".,"), cell.size()); }

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, line_length(text));
  text.remove_prefix(line.size());
  return line;
}

// "82.5 W" and "97 %" without their unit.
std::string_view without_any_unit(std::string_view cell) {
  const std::size_t last_digit = cell.find_last_of("0123456789");
  return last_digit == std::string_view::npos ? cell : cell.substr(0, last_digit + 1);
}

}  // namespace

std::string column_key(std::string_view title) {
  std::string key;
  // The micro sign would otherwise vanish, and "time (µs)" be taken for seconds.
  std::string plain = lowercase(title);
  for (const char* micro : {"\u00b5", "\u03bc"}) boost::replace_all(plain, micro, "u");
  for (const char c : plain) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      key += c;
    } else if (!key.empty() && key.back() != '_') {
      key += '_';
    }
  }
  if (key.ends_with('_')) key.pop_back();
  return key;
}

bool TableHeader::has(std::string_view key) const { return std::count(keys.begin(), keys.end(), key) > 0; }

namespace {

// Words above a table, or within a message, are not followed by a row of as many cells with a number among them.
bool has_row_below(const TableHeader& header, std::string_view rest) {
  constexpr int kLinesToLookAt = 3;
  for (int lines = 0; !rest.empty() && lines < kLinesToLookAt;) {
    const std::string_view line = take_line(rest);
    CsvSplitter cells = splitter_for(header);
    if (!cells.add_line(line) || is_blank_or_comment(cells, header.keys.size())) continue;
    ++lines;
    for (std::size_t i = 0; cells.size() == header.keys.size() && i < cells.size(); ++i) {
      if (read_number(without_any_unit(cells[i])).is_number()) return true;
    }
  }
  return false;
}

std::optional<TableHeader> find_header_among(TextInput& input, std::string_view separators, bool needs_row,
                                             const std::function<bool(const TableHeader&)>& is_header) {
  std::string_view rest = input.head();
  for (std::size_t number = 1; !rest.empty(); ++number) {
    std::string_view line = take_line(rest);
    // Every header that we know has a word in it, and most rows of a long file are passed over by that alone.
    if (std::ranges::none_of(line, [](unsigned char c) { return std::isalpha(c) != 0; }) ||
        (needs_row && number > kLinesAboveLooseHeader))
      continue;
    if (separators == " " && line.starts_with("# ")) line.remove_prefix(2);
    for (const char separator : separators) {
      if (separator != ',' && line.find(separator) == std::string_view::npos) continue;
      CsvSplitter cells(separator);
      if (!cells.add_line(line)) continue;
      if (cells.size() > kMostColumns) {
        throw bad_input("{}, line {}: it has more than the limit of {} columns", input.name(), number, kMostColumns);
      }
      TableHeader header{number, separator};
      for (std::size_t i = 0; i < cells.size(); ++i) {
        header.titles.emplace_back(trim(cells[i]));
        header.keys.push_back(column_key(cells[i]));
      }
      if (is_header(header) && (!needs_row || has_row_below(header, rest))) return header;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<TableHeader> find_header(TextInput& input, const std::function<bool(const TableHeader&)>& is_header) {
  const auto header = find_header_among(input, kSeparators, false, is_header);
  return header ? header : find_header_among(input, " ", true, is_header);
}

std::optional<TableHeader> find_any_header(TextInput& input) {
  const auto is_words = [](const TableHeader& header) {
    const auto is_figure = [](const std::string& title) { return read_number(without_any_unit(title)).is_number(); };
    return header.titles.size() > 1 && std::ranges::none_of(header.titles, is_figure);
  };
  const auto header = find_header_among(input, kSeparators, true, is_words);
  return header ? header : find_header_among(input, " ", true, is_words);
}

TableHeader header_above_rows(TextInput& input, const std::vector<std::string>& titles) {
  TableHeader header{.titles = titles};
  for (const std::string& title : titles) header.keys.push_back(column_key(title));
  const auto is_row = [&](std::string_view line, char separator) {
    CsvSplitter cells(separator, !header.has("date"));
    if (!cells.add_line(line) || cells.size() != titles.size() || is_blank_or_comment(cells, titles.size()))
      return false;
    // A line of text may have a number in it, but a row has at most a few words beside its figures.
    std::size_t figures = 0, words = 0;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string_view cell = trim(cells[i]);
      if (is_missing(cell)) continue;
      ++(std::isdigit(static_cast<unsigned char>(cell.front())) != 0 ? figures : words);
    }
    return separator == ' ' ? figures > words : figures > 0 || words == 0;
  };
  for (const std::string_view separators : {kSeparators, std::string_view(" ")}) {
    std::string_view rest = input.head();
    for (std::size_t above = 0; !rest.empty(); ++above) {
      const std::string_view line = take_line(rest);
      const auto* separator = std::ranges::find_if(separators, [&](char one) { return is_row(line, one); });
      if (separator == separators.end()) continue;
      header.line = above;
      header.separator = *separator;
      return header;
    }
  }
  return header;
}

Table::Table(TextInput& input, TableHeader header)
    : input_(input),
      header_(std::move(header)),
      row_(splitter_for(header_)),
      units_(header_.keys.size()),
      profiles_(header_.keys.size()) {
  profile_columns();
  while (input_.line_number() < header_.line) input_.next_line();
}

void Table::profile_columns() {
  std::string_view rest = input_.head();
  for (std::size_t line = 0; line < header_.line; ++line) take_line(rest);
  CsvSplitter row = splitter_for(header_);
  // Goes further only while nothing has shown the decimal mark.
  for (std::size_t rows = 0; !rest.empty() && (rows < kProfiledRows || whole_.points + whole_.commas == 0); ++rows) {
    const std::string_view line = take_line(rest);
    if (is_fence_or_log(line) || !row.add_line(line) || is_blank_or_comment(row, profiles_.size())) continue;
    if (repeats_titles(row, header_.titles) || is_units_row(row)) continue;
    ++profiled_rows_;
    ++profiled_widths_[row.size()];
    for (Column column = 0; column < std::min(row.size(), profiles_.size()); ++column) {
      if (is_missing(trim(row[column]))) continue;
      const std::string_view digits = without_any_unit(trim(row[column]));
      const WrittenNumber number = read_number(digits);
      for (ColumnProfile* profile : {&profiles_[column], &whole_}) {
        ++(number.is_number() && digits == trim(row[column]) ? profile->numbers : profile->texts);
        profile->points += number.evidence() == DecimalMark::point ? 1 : 0;
        profile->commas += number.evidence() == DecimalMark::comma ? 1 : 0;
      }
    }
  }
}

std::optional<Table::Column> Table::find(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    const auto found = std::find(header_.keys.begin(), header_.keys.end(), key);
    if (found == header_.keys.end()) continue;
    if (std::count(found, header_.keys.end(), key) > 1) {
      throw bad_input("{}, line {}: there are two columns called {}", name(), header_.line, key);
    }
    return found - header_.keys.begin();
  }
  return std::nullopt;
}

Table::Column Table::require(std::initializer_list<std::string_view> keys) const {
  if (const auto column = find(keys)) return *column;
  throw bad_input("{}, line {}: the header has no column {}", name(), header_.line, *keys.begin());
}

bool Table::next_row() {
  if (line_ > 0 && row_.size() > 0) {
    const std::string_view cell = text(row_.size() - 1);
    rows_with_same_decimals_ += rows_before_++ == 0 || decimals_in(cell) == decimals_in(last_cell_before_) ? 1 : 0;
    last_cell_before_ = cell;
  }
  bool inside_row = false;
  while (const auto line = input_.next_line()) {
    if (!inside_row && is_fence_or_log(*line)) continue;
    if (!inside_row) line_ = input_.line_number();
    inside_row = !row_.add_line(*line);
    if (row_.bytes_in_row() > TextInput::kLongestLine) break;
    if (inside_row || take_layout_row()) continue;
    has_ending_ = line->back() == '\n' || line->back() == '\r';
    if (!any_width_) check_width();
    return true;
  }
  if (inside_row) throw bad_input("{}, line {}, column {}: a quote is never closed", name(), line_, row_.size() + 1);
  return false;
}

bool Table::ends_in_mid_number() const {
  if (has_ending_ || rows_before_ == 0) return false;
  const std::string_view cell = text(row_.size() - 1);
  const bool has_fixed_decimals = rows_before_ >= kRowsToShowFixedDecimals && rows_with_same_decimals_ == rows_before_;
  if (decimals_in(cell) == 1 || (has_fixed_decimals && decimals_in(cell) < decimals_in(last_cell_before_))) return true;
  const auto before =
      parse_number(std::string_view(last_cell_before_).substr(0, last_cell_before_.find_first_of(", ")));
  return decimals_in(cell) == 0 && before && parse_number(cell).value_or(INFINITY) <= kCutNumberShare * *before;
}

bool Table::take_layout_row() {
  if (is_blank_or_comment(row_, header_.titles.size())) return true;
  const bool under_header = std::exchange(under_header_, repeats_titles(row_, header_.titles));
  if (under_header_) return true;
  if (!under_header || !is_units_row(row_)) return false;
  for (Column column = 0; column < units_.size(); ++column) units_[column] = bare_unit(text(column));
  return true;
}

bool Table::has_usual_width() const {
  const auto rows = profiled_widths_.find(row_.size());
  return rows != profiled_widths_.end() &&
         (rows->second == profiled_rows_ || rows->second > most_damaged_rows(profiled_rows_));
}

void Table::check_width() const {
  const std::size_t width = header_.titles.size();
  if (row_.size() <= width && last_required_ && row_.size() > *last_required_) return;
  for (Column column = std::min(row_.size(), width); column < std::max(row_.size(), width); ++column) {
    if (column < width ? header_.titles[column].empty() : trim(row_[column]).empty()) continue;
    throw bad_input("{}, line {}, column {}: the row has {} where the header has {}", name(), line_, column + 1,
                    counted(row_.size(), "cell"), width);
  }
}

DecimalMark Table::decimal_mark(Column column) const {
  for (const ColumnProfile* profile : {&profiles_[column], &whole_}) {
    if (profile->points != profile->commas)
      return profile->points > profile->commas ? DecimalMark::point : DecimalMark::comma;
  }
  return DecimalMark::unknown;
}

std::optional<double> Table::number(Column column, std::string_view unit) const {
  std::string_view cell = trim(text(column));
  const std::string_view stated = units_[column];
  if (!unit.empty() && !stated.empty() && column_key(stated) != unit && lowercase(stated) != unit &&
      !(seconds_per(unit) && seconds_per(unit) == seconds_per(stated))) {
    throw error(column, fmt::format("the units row says {}, but this is read in {}", excerpt(stated), unit));
  }
  if (!unit.empty() && cell.size() > unit.size() && lowercase(cell.substr(cell.size() - unit.size())) == unit) {
    cell = trim(cell.substr(0, cell.size() - unit.size()));
  }
  const DecimalMark mark = decimal_mark(column);
  // Where nothing says otherwise a point is a decimal point, except among semicolons, which hint at the opposite.
  const bool point_is_decimal =
      mark == DecimalMark::point || (mark == DecimalMark::unknown && header_.separator != ';');
  if (const auto plain = point_is_decimal ? parse_number(cell) : std::nullopt) return plain;
  if (is_missing(cell)) return std::nullopt;
  const WrittenNumber number = read_number(cell);
  if (!number.is_number()) throw error(column, fmt::format("'{}' is not a number", excerpt(text(column))));
  if (!number.is_ambiguous()) return number.with_point ? number.with_point : number.with_comma;
  if (mark != DecimalMark::unknown) return mark == DecimalMark::point ? number.with_point : number.with_comma;
  throw error(column, fmt::format("'{}' is ambiguous: it may mean {} or {}; save the numbers without digit grouping",
                                  cell, *number.with_point, *number.with_comma));
}

std::optional<double> Table::count(Column column) const {
  const WrittenNumber written = read_number(trim(text(column)));
  if (!written.is_ambiguous()) return number(column);
  return std::abs(*written.with_point) > std::abs(*written.with_comma) ? written.with_point : written.with_comma;
}

double Table::positive_number(Column column, std::string_view unit) const {
  const auto value = number(column, unit);
  check_positive(column, value);
  return value.value();
}

void Table::check_positive(Column column, std::optional<double> value) const {
  if (!value) throw error(column, "the value is missing");
  if (*value <= 0) throw error(column, fmt::format("it must be above 0, not {}", *value));
  if (!is_real_quantity(*value)) throw error(column, fmt::format("{} is out of any real range", *value));
}

Error Table::error(Column column, std::string_view problem) const {
  return bad_input("{}, line {}, column {} ({}): {}", name(), line_, column + 1, excerpt(header_.titles[column]),
                   problem);
}

}  // namespace wattune
