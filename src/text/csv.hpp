#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wattune {

// Splits lines into cells, as in RFC 4180. Spaces around a cell are dropped, and a stray quote is kept as text.
class CsvSplitter {
 public:
  // A space as the separator stands for any run of blanks. A unit then stays with its number or title and, unless they
  // have columns of their own, a time of day with its date.
  explicit CsvSplitter(char separator, bool joins_date_and_time = false)
      : separator_(separator), joins_date_and_time_(joins_date_and_time) {}

  // True when the line completes a row; a quoted cell may go on in the next one.
  bool add_line(std::string_view line);

  std::size_t size() const { return ends_.size(); }
  std::string_view operator[](std::size_t cell) const {
    const std::size_t start = cell == 0 ? 0 : ends_[cell - 1];
    return {text_.data() + start, ends_[cell] - start};
  }
  std::size_t bytes_in_row() const { return row_bytes_; }

 private:
  // Takes the text up to the closing quote and the separator after it, or all of it if the cell goes on.
  std::size_t take_quoted(std::string_view line, std::size_t from);

  void split_at_blanks(std::string_view line);

  char separator_;
  bool joins_date_and_time_;
  std::string text_;  // the cells, one after the other
  std::vector<std::size_t> ends_;
  std::size_t row_bytes_ = 0;
  bool in_quotes_ = false;
};

// A user's text as a cell that a spreadsheet cannot take for a formula. `unguarded` takes the guard off again.
std::string csv_text(std::string_view text);
std::string_view unguarded(std::string_view cell);

}  // namespace wattune
