#include "formats/csv.hpp"

#include <csv.h>

#include "core/text.hpp"

namespace wattune {

CsvSplitter::CsvSplitter(char separator) : parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), CSV_REPALL_NL);
  csv_set_delim(parser_.get(), separator);
  csv_set_blk_size(parser_.get(), 4096);
}

CsvSplitter::~CsvSplitter() { csv_free(parser_.get()); }

bool CsvSplitter::add_line(std::string_view line) {
  if (complete_) {
    cells_.clear();
    ends_.clear();
    row_bytes_ = 0;
    complete_ = false;
  }
  const auto on_cell = [](void* bytes, std::size_t size, void* splitter) {
    auto& self = *static_cast<CsvSplitter*>(splitter);
    if (size > 0) self.cells_.append(static_cast<const char*>(bytes), size);
    self.ends_.push_back(self.cells_.size());
  };
  const auto on_row = [](int /*ending*/, void* splitter) { static_cast<CsvSplitter*>(splitter)->complete_ = true; };
  row_bytes_ += line.size();
  csv_parse(parser_.get(), line.data(), line.size(), on_cell, on_row, this);
  if (!complete_ && !line.ends_with('\n') && !line.ends_with('\r'))
    csv_parse(parser_.get(), "\n", 1, on_cell, on_row, this);
  return complete_;
}

std::string_view CsvSplitter::operator[](std::size_t cell) const {
  const std::size_t start = cell == 0 ? 0 : ends_[cell - 1];
  return std::string_view(cells_).substr(start, ends_[cell] - start);
}

std::string csv_text(std::string_view text) {
  const bool needs_guard = text.find_first_of("=+-@'# \t\r\n") == 0;
  std::string guarded = (needs_guard ? "'" : "") + std::string(text);
  if (guarded.find_first_of(",;\"\t\r\n") == std::string::npos && trim(guarded) == guarded) return guarded;
  std::string quoted(2 * guarded.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), guarded.data(), guarded.size()));
  return quoted;
}

std::string_view unguarded(std::string_view cell) { return cell.substr(cell.starts_with('\'') ? 1 : 0); }

}  // namespace wattune
