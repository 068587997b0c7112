#include "text/columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/log.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr Names<Field, 10> kFieldNames{
    "a field", {"device", "workload", "gpu", "repeat", "time", "power", "energy", "core", "mem", "power_limit"}};
constexpr std::size_t kMostHeadersShown = 30;
// These say nothing about which quantity a column holds.
constexpr auto kIdleWords =
    std::to_array<std::string_view>({"gpu", "avg", "average", "mean", "median", "total", "current", "nvml"});

using UnitSizes = std::map<std::string, double, std::less<>>;

// A header's letter case is not to be trusted, and no GPU draws megawatts, so "m" is always milli.
const UnitSizes& units_of(Field field) {
  static const UnitSizes kNone;
  static const UnitSizes kTimes{{"s", 1},       {"sec", 1},   {"secs", 1},     {"second", 1},
                                {"seconds", 1}, {"ms", 1e-3}, {"msec", 1e-3},  {"us", 1e-6},
                                {"usec", 1e-6}, {"ns", 1e-9}, {"minutes", 60}, {"days", 86400}};
  static const UnitSizes kPowers{{"w", 1}, {"watt", 1}, {"watts", 1}, {"mw", 1e-3}, {"uw", 1e-6}, {"kw", 1e3}};
  static const UnitSizes kEnergies{{"j", 1},     {"joule", 1}, {"joules", 1}, {"mj", 1e-3},
                                   {"uj", 1e-6}, {"kj", 1e3},  {"wh", 3600},  {"kwh", 3.6e6}};
  static const UnitSizes kClocks{{"mhz", 1}, {"ghz", 1e3}, {"khz", 1e-3}, {"hz", 1e-6}};
  switch (field) {
    case Field::time: return kTimes;
    case Field::power:
    case Field::power_limit: return kPowers;
    case Field::energy: return kEnergies;
    case Field::core:
    case Field::mem: return kClocks;
    default: return kNone;
  }
}

std::string without_idle_words(const std::string& key) {
  std::vector<std::string> words;
  for (const std::string_view word : split(key, '_')) {
    if (std::ranges::count(kIdleWords, word) == 0) words.emplace_back(word);
  }
  return join(words, "_");
}

std::optional<Table::Column> column_titled(const TableHeader& header, std::string_view title) {
  auto found = std::ranges::find(header.titles, trim(title)) - header.titles.begin();
  if (found == std::ssize(header.titles) && !column_key(title).empty())
    found = std::ranges::find(header.keys, column_key(title)) - header.keys.begin();
  return found < std::ssize(header.titles) ? std::optional<Table::Column>(found) : std::nullopt;
}

// A header may itself hold a comma.
std::vector<std::string_view> titles_in(const TableHeader& header, const std::string& headers) {
  const bool is_one = std::ranges::count(header.titles, headers) > 0;
  return is_one ? std::vector<std::string_view>{headers} : split(headers, ',');
}

std::string headers_text(const TableHeader& header) {
  std::vector<std::string> shown;
  for (const std::string& title : std::span(header.titles).first(std::min(header.titles.size(), kMostHeadersShown)))
    shown.push_back(excerpt(title));
  return join(shown, ", ") + (header.titles.size() > shown.size() ? ", ..." : "");
}

}  // namespace

std::string take_unit(std::string& key, Field field) {
  const std::size_t last = key.rfind('_');
  if (last == std::string::npos || !units_of(field).contains(std::string_view(key).substr(last + 1))) return "";
  std::string unit = key.substr(last + 1);
  key.resize(last);
  return unit;
}

void ColumnChoices::add(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string wanted = column_key(text.substr(0, equals));
  for (int number = 0; equals != std::string_view::npos && number <= static_cast<int>(Field::power_limit); ++number) {
    const auto field = static_cast<Field>(number);
    std::string name = wanted;
    const std::string unit = take_unit(name, field);
    // A timestamp may be a date, which has no unit.
    const bool is_timestamp = field == Field::time && name == "timestamp";
    if (!is_timestamp && (name != kFieldNames.of(field) || unit.empty() != units_of(field).empty())) continue;
    if (!choices_.emplace(field, Choice{unit, std::string(trim(text.substr(equals + 1)))}).second)
      throw bad_input("{} is named twice", name);
    return;
  }
  throw bad_input(
      "'{}' is not FIELD=HEADER. The fields are device, workload, gpu, repeat and timestamp, and with a unit time_s, "
      "power_w, "
      "energy_j, core_mhz, mem_mhz and power_limit_w. Other units work too, as in time_ms, power_mw or energy_mj",
      excerpt(text));
}

bool ColumnChoices::fits(const TableHeader& header) const {
  return std::ranges::any_of(choices_, [&](const auto& entry) {
    return std::ranges::any_of(titles_in(header, entry.second.headers),
                               [&](std::string_view title) { return column_titled(header, title).has_value(); });
  });
}

ColumnChoices ColumnChoices::for_file(const std::string& name, const TableHeader& header) const {
  if (choices_.empty() || fits(header)) return *this;
  warn("{} has none of the headers that --column names, so it is read by its own: {}", name, headers_text(header));
  return {};
}

std::vector<FoundColumn> ColumnChoices::find(const TableHeader& header, Field field,
                                             std::span<const std::string_view> usual) const {
  std::vector<FoundColumn> found;
  if (const auto choice = choices_.find(field); choice != choices_.end()) {
    for (const std::string_view title : titles_in(header, choice->second.headers)) {
      const auto column = column_titled(header, title);
      if (!column)
        throw bad_input("--column: there is no header '{}'. The headers are: {}", excerpt(title), headers_text(header));
      found.push_back({*column, field, choice->second.unit, true, found.size()});
    }
    return found;
  }
  for (Table::Column column = 0; column < header.keys.size(); ++column) {
    std::string key = header.keys[column];
    const std::string unit = take_unit(key, field);
    const auto exact = std::ranges::find(usual, key);
    const auto match =
        exact != usual.end() || units_of(field).empty() ? exact : std::ranges::find(usual, without_idle_words(key));
    const auto is_chosen_for_another = [&](const auto& entry) {
      return std::ranges::any_of(titles_in(header, entry.second.headers),
                                 [&](auto title) { return column_titled(header, title) == column; });
    };
    if (match == usual.end() || std::ranges::any_of(choices_, is_chosen_for_another)) continue;
    // A stated unit counts for most, then the usual header's place, and then that it has no further words.
    const std::size_t rank =
        2 * ((unit.empty() ? usual.size() : 0) + (match - usual.begin())) + (match == exact ? 0 : 1);
    found.push_back({column, field, unit, false, rank});
  }
  std::ranges::stable_sort(found, {},
                           [&](const FoundColumn& one) { return std::pair(one.rank, size_of(one.unit, field) != 1); });
  return found;
}

std::optional<FoundColumn> best_of(const Table& table, const std::vector<FoundColumn>& found) {
  if (found.empty()) return std::nullopt;
  if (found.size() == 1 || (!found[0].was_chosen && (found[1].rank != found[0].rank || found[1].unit != found[0].unit)))
    return found[0];
  const auto& [line, separator, titles, keys] = table.header();
  const std::string &first = titles[found[0].column], &second = titles[found[1].column],
                    name = kFieldNames.of(found[0].field);
  if (found[0].was_chosen) throw bad_input("--column: {} takes one header, not several", name);
  if (keys[found[0].column] == keys[found[1].column])
    throw bad_input("{}, line {}: there are two columns called {}", table.name(), line, keys[found[0].column]);
  throw bad_input("{}, line {}: both '{}' and '{}' could be the {}. Choose one, as in {}", table.name(), line,
                  excerpt(first), excerpt(second), name,
                  column_option(name + "_" + (found[0].unit.empty() ? "UNIT" : found[0].unit), first));
}

std::string unit_of(const Table& table, const FoundColumn& found) {
  if (!found.unit.empty()) return found.unit;
  const std::string_view cell = table.text(found.column);
  for (const std::string_view text : {table.unit(found.column), cell.substr(cell.find_last_of("0123456789") + 1)}) {
    if (std::string unit = text.empty() ? "" : column_key(text); units_of(found.field).contains(unit)) return unit;
  }
  return "";
}

double size_of(std::string_view unit, Field field) {
  const auto found = unit.size() > 1 ? units_of(field).find(unit) : units_of(field).end();
  return found != units_of(field).end() ? found->second : 1;
}

std::optional<double> quantity_in(const Table& table, const FoundColumn& found) {
  const std::string unit = unit_of(table, found);
  const auto number = table.number(found.column, unit);
  const double size = size_of(unit, found.field);
  // Dividing by 1000 is exact where multiplying by 0.001 is not.
  return !number ? number : size < 1 ? *number / std::round(1 / size) : *number * size;
}

std::string column_option(std::string_view field, const std::string& title) {
  return "--column " + shell_quote(fmt::format("{}={}", field, excerpt(title)));
}

Error missing_column(const std::string& name, const TableHeader& header, std::string_view what,
                     std::string_view field) {
  return bad_input(
      "{}, line {}: the header has no column for {}. Its columns are: {}. Name the right one with its unit, as in "
      "--column {}=HEADER",
      name, header.line, what, headers_text(header), field);
}

}  // namespace wattune
