#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "text/csv.hpp"
#include "text/numbers.hpp"
#include "text/text_input.hpp"

namespace wattune {

// "Time (s)", "time/s" and "TIME_S" all become "time_s".
std::string column_key(std::string_view title);

struct TableHeader {
  std::size_t line = 0;
  char separator = ',';
  std::vector<std::string> titles;
  std::vector<std::string> keys;

  bool has(std::string_view key) const;
};

// The first line near the top that `is_header` accepts when split at commas, semicolons, tabs or bars. Failing that, it
// tries spaces.
std::optional<TableHeader> find_header(TextInput& input, const std::function<bool(const TableHeader&)>& is_header);

// For telling the user what the headers are: the first line of several words that has numbers below it.
std::optional<TableHeader> find_any_header(TextInput& input);

// For a table that has no header: one with these titles, which stands just above the first row of as many cells.
TableHeader header_above_rows(TextInput& input, const std::vector<std::string>& titles);

// A logger that is killed and restarted damages a row now and then. More than this many has another cause.
inline std::size_t most_damaged_rows(std::size_t rows) { return 2 + rows / 10; }

// Streams the rows below a header, passing over blank rows, comments, log lines, fences, a row of units
// and repeats of the header.
class Table {
 public:
  using Column = std::size_t;

  Table(TextInput& input, TableHeader header);

  const TableHeader& header() const { return header_; }
  const std::string& name() const { return input_.name(); }

  // The column with the first of these keys that the header has.
  std::optional<Column> find(std::initializer_list<std::string_view> keys) const;
  Column require(std::initializer_list<std::string_view> keys) const;

  // Lets a row end anywhere after this column. The cells that it lacks are empty.
  void allow_short_rows(Column last_required) { last_required_ = last_required; }

  // Leaves it to the caller to call `check_width`.
  void allow_any_width() { any_width_ = true; }
  void check_width() const;
  // Whether so many rows near the top have as many cells as this one that they cannot all have been cut off.
  bool has_usual_width() const;

  bool next_row();
  std::size_t row_size() const { return row_.size(); }
  bool row_has_ending() const { return has_ending_; }
  // The file ends in this row's last cell, which looks like only the start of a number such as those above it.
  bool ends_in_mid_number() const;
  std::size_t line() const { return line_; }

  std::string_view text(Column column) const { return column < row_.size() ? row_[column] : ""; }
  // From the row of units under the header, or empty.
  std::string_view unit(Column column) const { return units_[column]; }
  // Nothing for a placeholder. A trailing `unit` is passed over.
  std::optional<double> number(Column column, std::string_view unit = "") const;
  // For a number that is known to be whole, so that "1,024" and "1.024" can only be grouped.
  std::optional<double> count(Column column) const;
  double positive_number(Column column, std::string_view unit = "") const;
  void check_positive(Column column, std::optional<double> value) const;
  // Whether the rows near the top have text there that is no number.
  bool is_text(Column column) const { return profiles_[column].texts > profiles_[column].numbers; }
  bool has_numbers(Column column) const { return profiles_[column].numbers > 0; }

  Error error(Column column, std::string_view problem) const;

 private:
  struct ColumnProfile {
    std::size_t numbers = 0, texts = 0, points = 0, commas = 0;
  };

  void profile_columns();
  // False if the row is data.
  bool take_layout_row();
  DecimalMark decimal_mark(Column column) const;

  TextInput& input_;
  TableHeader header_;
  CsvSplitter row_;
  std::size_t line_ = 0;
  bool under_header_ = true, any_width_ = false, has_ending_ = true;
  std::optional<Column> last_required_;
  std::vector<std::string> units_;
  std::vector<ColumnProfile> profiles_;
  ColumnProfile whole_;
  std::map<std::size_t, std::size_t> profiled_widths_;  // how many rows have each
  std::size_t profiled_rows_ = 0;
  // These describe the rows before the present one.
  std::string last_cell_before_;
  std::size_t rows_with_same_decimals_ = 0, rows_before_ = 0;
};

}  // namespace wattune
