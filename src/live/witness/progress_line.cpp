#include "live/witness/progress_line.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr std::size_t kLongestLabel = 40;

// Output need not be UTF-8, and the patterns look only at ASCII.
RE2::Options on_bytes() {
  RE2::Options options(RE2::Latin1);
  options.set_max_mem(1 << 19);
  return options;
}

// The words before a count tell one counter from another. Their numbers, such as the epoch, do not.
std::string label_of(std::string text) {
  static const RE2 kNoWord("[^A-Za-z]+", on_bytes());
  RE2::GlobalReplace(&text, kNoWord, " ");
  const std::string_view words = trim(text);
  return std::string(words.substr(words.size() - std::min(words.size(), kLongestLabel)));
}

std::optional<double> count_in(std::string text) {
  std::erase(text, ',');
  const auto count = parse_number(trim(text));
  return count >= 0 && count < 1e18 ? count : std::nullopt;
}

std::optional<CounterReading> reading_of(const std::string& before, const std::string& count,
                                         const std::string& total) {
  const auto number = count_in(count), end = count_in(total);
  if (!number || (end && number > end)) return std::nullopt;
  const std::string label = label_of(before);
  return CounterReading{fmt::format("{}{}N{}{}", label, label.empty() ? "" : " ", end ? "/" : "", end ? total : ""),
                        *number};
}

}  // namespace

ProgressPattern::ProgressPattern(const std::string& regex) : own_(std::make_shared<RE2>(regex, RE2::Quiet)) {
  if (!own_->ok()) throw bad_input("'{}' is not a regular expression: {}", excerpt(regex), own_->error());
  if (own_->NumberOfCapturingGroups() < 1)
    throw bad_input("'{}' needs brackets around the count, as in 'tokens=([0-9]+)'", excerpt(regex));
}

std::optional<CounterReading> ProgressPattern::read(std::string_view line, bool is_finished) const {
  static const RE2 kEscape(R"(\x1b\[[0-9;?]*[A-Za-z])", on_bytes());
  // " 45%|████▌     | 450/1000 [00:10<00:12", or without a total "450it [00:10, ".
  static const RE2 kTqdm(R"(^([^|]*?) *\d+%\|[^|]*\| *(\d+)/(\d+) \[)", on_bytes());
  static const RE2 kOpenTqdm(R"(^(.*?)(?:^|[ |])(\d+)(?:[a-z]*|/\?) \[\d+:\d\d())", on_bytes());
  // Rich's "━━━━ 450/1000 0:00:10", and Keras's "450/1000 ━━━━" or "450/1000 [====".
  static const RE2 kRich(R"(^(.*?)\xe2[\x94\x95][\x80-\xbf] +(?:\d+% +)?(\d+)/(\d+) )", on_bytes());
  static const RE2 kKeras(R"(^() *(\d+)/(\d+) (?:\xe2\x94|\[[=>.]))", on_bytes());
  static const RE2 kNamed(
      R"((?i)((?:(?:eval|val|test)[a-z]*\b.*?)?(?:\b|_)(?:step|iter|iteration|batch|update|num_updates))["']?[ :=#\[]+(\d+(?:,\d\d\d)*)(?: ?/ *(\d+)| of (\d+))?(?:[^\d.%a-z]|\.\D|\.?$))",
      on_bytes());
  // "Epoch: [3][ 450/1000]", and "[4500/60000 (8%)]".
  static const RE2 kBracketed(R"(^(.*?)\[ *(\d+)/ *(\d+)[\] ])", on_bytes());

  std::string text(line), before, count, total, other_total;
  if (text.find('\x1b') != std::string::npos) RE2::GlobalReplace(&text, kEscape, "");
  if (own_) {
    re2::StringPiece group;
    if (!RE2::PartialMatch(text, *own_, &group)) return std::nullopt;
    const bool is_whole = is_finished || group.data() + group.size() < text.data() + text.size();
    return is_whole ? reading_of("", std::string(group), "") : std::nullopt;
  }
  for (const RE2* bar : {&kTqdm, &kOpenTqdm, &kRich, &kKeras}) {
    if (RE2::PartialMatch(text, *bar, &before, &count, &total)) return reading_of(before, count, total);
  }
  if (!is_finished) return std::nullopt;
  if (RE2::PartialMatch(text, kNamed, &before, &count, &total, &other_total))
    return reading_of(before, count, total + other_total);
  if (RE2::PartialMatch(text, kBracketed, &before, &count, &total)) return reading_of(before, count, total);
  return std::nullopt;
}

}  // namespace wattune
