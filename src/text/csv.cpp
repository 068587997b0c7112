#include "text/csv.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.hpp"

namespace wattune {

bool CsvSplitter::add_line(std::string_view line) {
  if (!in_quotes_) {
    text_.clear();
    ends_.clear();
    row_bytes_ = 0;
  }
  row_bytes_ += line.size();
  for (std::size_t start = 0, end = 0; end < line.size(); start = end + 1) {
    if (!in_quotes_) {
      end = std::min(line.find(separator_, start), line.size());
      const std::string_view cell = trim(line.substr(start, end - start));
      if (cell.empty() && start == 0 && end == line.size()) break;
      in_quotes_ = cell.starts_with('"');
      if (in_quotes_) start = cell.data() - line.data() + 1;
      if (!in_quotes_) text_ += cell;
    }
    if (in_quotes_) end = take_quoted(line, start);
    if (!in_quotes_) ends_.push_back(text_.size());
  }
  return !in_quotes_;
}

std::size_t CsvSplitter::take_quoted(std::string_view line, std::size_t from) {
  for (std::size_t quote = 0; (quote = line.find('"', from)) != std::string_view::npos;) {
    text_ += line.substr(from, quote - from);
    std::size_t next = quote + 1;
    while (next < line.size() && line[next] != separator_ && trim(line.substr(next, 1)).empty()) ++next;
    if (next == line.size() || line[next] == separator_) {
      in_quotes_ = false;
      return next;
    }
    text_ += '"';
    from = quote + (line[quote + 1] == '"' ? 2 : 1);
  }
  text_ += line.substr(from);
  return line.size();
}

std::string csv_text(std::string_view text) {
  const bool needs_guard = text.find_first_of("=+-@'# \t\r\n") == 0;
  std::string guarded = (needs_guard ? "'" : "") + std::string(text);
  if (guarded.find_first_of(",;\"\t\r\n") == std::string::npos && trim(guarded) == guarded) return guarded;
  return '"' + boost::replace_all_copy(guarded, "\"", "\"\"") + '"';
}

std::string_view unguarded(std::string_view cell) { return cell.substr(cell.starts_with('\'') ? 1 : 0); }

}  // namespace wattune
