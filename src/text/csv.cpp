#include "text/csv.hpp"

#include <algorithm>
#include <array>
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
  if (separator_ == ' ') return split_at_blanks(line), true;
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

void CsvSplitter::split_at_blanks(std::string_view line) {
  constexpr std::string_view kBlanks = " \t\r\n";
  constexpr auto kUnits = std::to_array<std::string_view>({"W", "mW", "%", "MHz", "MiB", "C", "J"});
  for (std::size_t start = 0, end = 0; (start = line.find_first_not_of(kBlanks, end)) != std::string_view::npos;) {
    end = std::min(line.find_first_of(kBlanks, start), line.size());
    const std::string_view word = line.substr(start, end - start), before = size() > 0 ? (*this)[size() - 1] : "";
    const bool follows_number = !before.empty() && before.back() >= '0' && before.back() <= '9';
    const bool is_unit = follows_number ? std::ranges::count(kUnits, word) > 0
                                        : !before.empty() && word.find_first_of("([") == 0 && word.size() <= 5;
    const bool is_time_of_date = joins_date_and_time_ && follows_number && word.find(':') <= 2 && before.size() >= 8 &&
                                 before.find_first_of("/-") != std::string_view::npos &&
                                 before.find(':') == std::string_view::npos;
    if (is_unit || is_time_of_date) ends_.pop_back(), text_ += ' ';
    text_ += word;
    ends_.push_back(text_.size());
  }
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
