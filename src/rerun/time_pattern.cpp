#include "rerun/time_pattern.hpp"

#include <re2/re2.h>

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

double unit_scale(std::string word) {
  static const std::map<std::string, double> kScales{
      {"ns", 1e-9},   {"nsec", 1e-9},        {"nanosecond", 1e-9}, {"us", 1e-6},  {"µs", 1e-6},
      {"μs", 1e-6},   {"microsecond", 1e-6}, {"usec", 1e-6},       {"ms", 1e-3},  {"msec", 1e-3},
      {"min", 60},    {"millisecond", 1e-3}, {"minute", 60},       {"m", 60},     {"d", 86400},
      {"day", 86400}, {"h", 3600},           {"hr", 3600},         {"hour", 3600}};
  if (!kScales.contains(word) && word.size() > 1 && word.ends_with('s')) word.pop_back();
  const auto found = kScales.find(word);
  return found == kScales.end() ? 1 : found->second;
}

// A time in several parts, such as 1m30.5s, 1h 2min or 0:01:30.5, if one covers this group of the line.
std::optional<double> compound_time_around(std::string_view line, re2::StringPiece group) {
  static const RE2 kCompound(
      R"((\d+(?::[0-5]\d){1,2}(?:\.\d+)?|(?:\d+ ?(?:days?|d|hours?|hrs?|h|minutes?|mins?|m),? ?)+\d+(?:\.\d+)? ?(?:seconds?|secs?|s|minutes?|mins?|m)\b))");
  static const RE2 kPart(R"((\d+(?:\.\d+)?) ?(\pL*))");
  const std::string_view wanted = trim({group.data(), group.size()});
  re2::StringPiece rest(line.data(), line.size());
  for (re2::StringPiece whole; RE2::FindAndConsume(&rest, kCompound, &whole);) {
    if (whole.data() > wanted.data() || whole.data() + whole.size() < wanted.data() + wanted.size()) continue;
    double seconds = 0, number = 0;
    for (std::string unit; RE2::FindAndConsume(&whole, kPart, &number, &unit);)
      seconds = unit.empty() ? 60 * seconds + number : seconds + number * unit_scale(unit);
    return seconds;
  }
  return std::nullopt;
}

}  // namespace

TimePattern::TimePattern(const std::string& regex) : regex_(std::make_shared<RE2>(regex, RE2::Quiet)) {
  if (!regex_->ok()) throw bad_input("'{}' is not a regular expression: {}", excerpt(regex), regex_->error());
  if (regex_->NumberOfCapturingGroups() < 1) {
    throw bad_input("'{}' needs brackets around the time, as in 'in ([0-9.]+) seconds'", excerpt(regex));
  }
}

const std::string& TimePattern::text() const { return regex_->pattern(); }

std::optional<double> TimePattern::seconds_in(std::string_view line) const {
  static const RE2 kQuantity(R"(\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)\.?(\s*[(\[]?(\pL*)))");
  std::optional<double> seconds;
  re2::StringPiece rest(line.data(), line.size());
  re2::StringPiece group;
  for (std::size_t left = rest.size() + 1; rest.size() < left;) {
    left = rest.size();
    if (!RE2::FindAndConsume(&rest, *regex_, &group) || group.empty()) continue;
    if (const auto compound = compound_time_around(line, group)) {
      seconds = compound;
      continue;
    }
    // The unit may stand inside the group or just after it; the number has to fill the rest of the group.
    re2::StringPiece from_group(group.data(), line.data() + line.size() - group.data());
    std::string number, after_number, unit;
    if (!RE2::Consume(&from_group, kQuantity, &number, &after_number, &unit)) continue;
    const bool fills_group = from_group.data() >= group.data() + group.size();
    const auto value = fills_group ? parse_number(number) : std::nullopt;
    seconds = value ? std::optional(*value * unit_scale(lowercase(unit))) : std::nullopt;
  }
  return seconds;
}

}  // namespace wattune
