#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace wattune {

// Splits lines into cells, with libcsv wherever there is a quote.
class CsvSplitter {
 public:
  explicit CsvSplitter(char separator);
  CsvSplitter(const CsvSplitter&) = delete;
  CsvSplitter& operator=(const CsvSplitter&) = delete;
  ~CsvSplitter();

  // True when the line completes a row; a quoted cell may go on in the next one.
  bool add_line(std::string_view line);

  std::size_t size() const { return cells_.size(); }
  std::string_view operator[](std::size_t cell) const { return {text_.data() + cells_[cell].start, cells_[cell].size}; }
  std::size_t bytes_in_row() const { return row_bytes_; }

 private:
  struct Place {
    std::size_t start, size;
  };

  void split_plain(std::string_view line);

  std::unique_ptr<csv_parser> parser_;
  char separator_;
  std::string text_;
  std::vector<Place> cells_;
  std::size_t row_bytes_ = 0;
  bool complete_ = false;
};

// A user's text as a cell that a spreadsheet cannot take for a formula. `unguarded` takes the guard off again.
std::string csv_text(std::string_view text);
std::string_view unguarded(std::string_view cell);

}  // namespace wattune
