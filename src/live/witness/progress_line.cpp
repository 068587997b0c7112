#include "live/witness/progress_line.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr std::size_t kLongestName = 24, kMostNumbersInLine = 48;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }

// One step of the FNV-1a hash.
std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) { return (hash ^ more) * 0x100000001b3; }

std::string without_colours(std::string_view line) {
  std::string text;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '\x1b') {
      text += line[at];
      continue;
    }
    while (at + 1 < line.size() && !is_letter(line[at])) ++at;
  }
  return text;
}

// The number at the start of the text, which may have commas between its thousands, and its length.
std::pair<double, std::size_t> leading_number(std::string_view text) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const char* after = std::from_chars(text.data(), end, value).ptr;
  const auto is_group = [&](const char* at) {
    return end - at >= 4 && *at == ',' && std::all_of(at + 1, at + 4, is_digit) && (end - at == 4 || !is_digit(at[4]));
  };
  const bool may_have_groups = after - text.data() <= 3 && std::all_of(text.data(), after, is_digit);
  for (int group = 0; may_have_groups && is_group(after); after += 4) {
    std::from_chars(after + 1, after + 4, group);
    value = 1000 * value + group;
  }
  return {value, std::max<std::size_t>(1, after - text.data())};
}

}  // namespace

std::string PrintedNumber::name() const {
  return fmt::format("{}{}N{}{}", word.substr(0, kLongestName), word.empty() ? "" : " ", total.empty() ? "" : "/",
                     total.substr(0, kLongestName));
}

void find_numbers(std::string_view line, bool is_finished, const NumberSink& sink) {
  if (line.find('\x1b') != std::string_view::npos) {
    std::string plain = without_colours(line);
    return find_numbers(plain, is_finished, sink);
  }
  std::uint64_t words = 0;
  std::vector<std::uint64_t> places;
  std::string_view word;
  for (std::size_t at = 0; at < line.size() && places.size() < kMostNumbersInLine;) {
    const std::string_view rest = line.substr(at);
    if (is_letter(rest[0])) {
      word = rest.substr(0, std::ranges::find_if_not(rest, is_letter) - rest.begin());
      for (const char letter : word) words = mixed(words, letter);
      at += word.size();
    } else if (is_digit(rest[0])) {
      const auto [value, length] = leading_number(rest);
      if (length == rest.size() && !is_finished) return;
      // A column's padding comes and goes as its number grows, so the sign before it is no part of its place.
      const std::uint64_t place = mixed(words, length < rest.size() ? rest[length] : '\n');
      PrintedNumber number{mixed(place, std::ranges::count(places, place)), value, word};
      places.push_back(place);
      if (rest.substr(length).starts_with('/')) {
        const std::string_view after = trim(rest.substr(length + 1));
        number.total = after.substr(0, std::ranges::find_if_not(after, is_digit) - after.begin());
      }
      if (value < 1e18) sink(number);
      at += length;
    } else {
      ++at;
    }
  }
}

NumberFinder finder_for_regex(const std::string& regex) {
  const auto pattern = std::make_shared<const RE2>(regex, RE2::Quiet);
  if (!pattern->ok()) throw bad_input("'{}' is not a regular expression: {}", excerpt(regex), pattern->error());
  if (pattern->NumberOfCapturingGroups() < 1)
    throw bad_input("'{}' needs brackets around the count, as in 'tokens=([0-9]+)'", excerpt(regex));
  return [pattern](std::string_view line, bool is_finished, const NumberSink& sink) {
    const std::string text = without_colours(line);
    re2::StringPiece group;
    if (!RE2::PartialMatch(text, *pattern, &group) || group.empty()) return;
    const bool is_whole = is_finished || group.data() + group.size() < text.data() + text.size();
    const std::string_view count = trim({group.data(), group.size()});
    if (is_whole && !count.empty() && is_digit(count[0])) sink({0, leading_number(count).first});
  };
}

}  // namespace wattune
