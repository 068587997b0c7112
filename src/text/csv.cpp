#include "text/csv.hpp"

#include <csv.h>

#include <algorithm>

#include "base/text.hpp"

namespace wattune {

CsvSplitter::CsvSplitter(char separator) : parser_(std::make_unique<csv_parser>()), separator_(separator) {
  csv_init(parser_.get(), CSV_REPALL_NL);
  csv_set_delim(parser_.get(), separator);
  csv_set_blk_size(parser_.get(), 4096);
}

CsvSplitter::~CsvSplitter() { csv_free(parser_.get()); }

bool CsvSplitter::add_line(std::string_view line) {
  if (complete_) {
    text_.clear();
    cells_.clear();
    row_bytes_ = 0;
    complete_ = false;
  }
  row_bytes_ += line.size();
  // libcsv would take a third of the time in which a long log is read.
  if (row_bytes_ == line.size() && line.find('"') == std::string_view::npos) {
    split_plain(line);
    return complete_ = true;
  }
  const auto on_cell = [](void* bytes, std::size_t size, void* splitter) {
    auto& self = *static_cast<CsvSplitter*>(splitter);
    self.cells_.push_back({self.text_.size(), size});
    if (size > 0) self.text_.append(static_cast<const char*>(bytes), size);
  };
  const auto on_row = [](int /*ending*/, void* splitter) { static_cast<CsvSplitter*>(splitter)->complete_ = true; };
  csv_parse(parser_.get(), line.data(), line.size(), on_cell, on_row, this);
  if (!complete_ && !line.ends_with('\n') && !line.ends_with('\r'))
    csv_parse(parser_.get(), "\n", 1, on_cell, on_row, this);
  return complete_;
}

void CsvSplitter::split_plain(std::string_view line) {
  text_ = line;
  for (std::size_t start = 0, end = 0; end < line.size(); start = end + 1) {
    end = std::min(line.find(separator_, start), line.size());
    const std::string_view cell = trim(line.substr(start, end - start));
    if (cell.empty() && start == 0 && end == line.size()) return;
    cells_.push_back({static_cast<std::size_t>(cell.data() - line.data()), cell.size()});
  }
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
