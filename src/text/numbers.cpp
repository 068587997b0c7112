#include "text/numbers.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"

namespace wattune {
namespace {

bool is_digits(std::string_view text) { return text.find_first_not_of("0123456789") == std::string_view::npos; }

// Groups of three after a first of one to three; India's groups of two pass too.
bool is_grouped(std::string_view whole, char group_mark) {
  const auto groups = split(whole, group_mark);
  if (groups.size() == 1) return true;
  const std::string_view first = groups[0].substr(groups[0].starts_with('-') || groups[0].starts_with('+') ? 1 : 0);
  if (first.empty() || first.size() > 3 || first.starts_with('0') || groups.back().size() != 3) return false;
  return std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) {
    return is_digits(group) && (group.size() == 2 || group.size() == 3);
  });
}

std::optional<double> read_with(std::string text, char decimal_mark, char group_mark) {
  std::replace(text.begin(), text.end(), '_', group_mark);
  const std::size_t whole_end = std::min(text.find(decimal_mark), text.size());
  if (!is_grouped(std::string_view(text).substr(0, whole_end), group_mark)) return std::nullopt;
  if (text.find(group_mark, whole_end) != std::string::npos) return std::nullopt;
  std::erase(text, group_mark);
  std::replace(text.begin(), text.end(), decimal_mark, '.');
  return parse_number(text);
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

}  // namespace

DecimalMark WrittenNumber::evidence() const {
  if (with_point.has_value() == with_comma.has_value()) return DecimalMark::unknown;
  return with_point ? DecimalMark::point : DecimalMark::comma;
}

WrittenNumber read_number(std::string_view text) {
  constexpr std::size_t kLongest = 400;
  if (text.size() > kLongest) return {};
  std::string plain(text);
  replace_all(plain, "\u2212", "-");
  // These only ever group digits, whichever the decimal mark is.
  const std::string before = plain;
  for (const char* mark : {" ", "'", "\u2019", "\u00a0", "\u202f", "\u2009"}) replace_all(plain, mark, "_");
  WrittenNumber number{read_with(plain, '.', ','), read_with(plain, ',', '.')};
  if (plain != before && plain.find(',') != std::string::npos) number.with_point.reset();
  if (plain != before && plain.find('.') != std::string::npos) number.with_comma.reset();
  return number;
}

bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 8> kPlaceholders{"", "-", "na", "n/a", "#n/a", "nan", "null", "none"};
  if (text.starts_with('[') && text.ends_with(']')) return true;
  return text.size() <= 4 && std::count(kPlaceholders.begin(), kPlaceholders.end(), lowercase(text)) > 0;
}

}  // namespace wattune
