#include "logs/timestamp.hpp"

#include <fmt/chrono.h>

#include <array>
#include <chrono>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "text/columns.hpp"

namespace wattune {
namespace {

constexpr double kLatestS = 1e11;  // the year 5138; a larger count is of milliseconds, or a smaller unit still
// A spreadsheet counts days since 1899. These are 1970 and 2100, and no logger samples at less than this many seconds.
constexpr double kSpreadsheetEpochDays = 25569, kLatestSpreadsheetDays = 73051, kShortestLoggedStepS = 0.0009;
constexpr std::string_view kMonths = "janfebmaraprmayjunjulaugsepoctnovdec";

Error not_a_time(std::string_view text) {
  return bad_input("'{}' is not a time such as 2025/03/20 03:15:05.538", excerpt(text));
}

double counted_s(std::optional<double> count, std::string_view text) {
  if (!count || std::abs(*count) > 1e9 * kLatestS) throw not_a_time(text);
  double seconds = *count;
  while (seconds > kLatestS) seconds /= 1e3;
  return seconds;
}

// Takes up to nine digits off the front; -1 if there is none.
int take_digits(std::string_view& text) {
  int value = 0;
  std::size_t count = 0;
  for (; count < text.size() && count < 9 && text[count] >= '0' && text[count] <= '9'; ++count) {
    value = 10 * value + (text[count] - '0');
  }
  text.remove_prefix(count);
  return count > 0 ? value : -1;
}

bool take_mark(std::string_view& text, std::string_view marks) {
  if (text.empty() || marks.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<double> zone_offset_s(std::string_view zone) {
  if (zone == "z" || zone == "utc") return 0;
  const int sign = zone.starts_with('-') ? -1 : 1;
  if (!take_mark(zone, "+-")) return std::nullopt;
  const bool has_four_digits = zone.size() == 4 && zone.find(':') == std::string_view::npos;
  const int digits = take_digits(zone);
  const int hours = has_four_digits ? digits / 100 : digits;
  const int minutes = has_four_digits ? digits % 100 : take_mark(zone, ":") ? take_digits(zone) : 0;
  if (!zone.empty() || hours < 0 || hours > 23 || minutes < 0 || minutes > 59) return std::nullopt;
  return sign * (3600.0 * hours + 60 * minutes);
}

std::optional<double> time_of_day_s(std::string_view text) {
  int hours = take_digits(text);
  const int minutes = take_mark(text, ":") ? take_digits(text) : -1;
  double seconds = take_mark(text, ":") ? take_digits(text) : -1;
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 60) return std::nullopt;
  if (take_mark(text, ".,")) {
    for (double scale = 0.1; !text.empty() && text[0] >= '0' && text[0] <= '9'; scale /= 10, text.remove_prefix(1)) {
      seconds += scale * (text[0] - '0');
    }
  }
  if (text.empty()) return 3600.0 * hours + 60 * minutes + seconds;
  const std::string suffix = lowercase(trim(text));
  const bool is_half_day = suffix == "am" || suffix == "pm";
  if (is_half_day) hours = hours % 12 + (suffix == "pm" ? 12 : 0);
  const auto offset_s = is_half_day ? 0 : zone_offset_s(suffix);
  return offset_s ? std::optional(3600.0 * hours + 60 * minutes + seconds - *offset_s) : std::nullopt;
}

// "2025-1-2 10:00:00" for "Thu Jan  2 10:00:00 2025", with or without a zone's name before the year.
std::optional<std::string> with_numeric_date(std::string_view text) {
  if (text.size() < 20 || std::isalpha(static_cast<unsigned char>(text[0])) == 0 || text[3] != ' ' || text[7] != ' ')
    return std::nullopt;
  auto words = split(text, ' ');
  std::erase(words, "");
  const std::size_t month = words.size() == 5 || words.size() == 6 ? kMonths.find(lowercase(words[1])) : 1;
  if (month == std::string_view::npos || month % 3 != 0 || !(parse_number(words.back()) >= 1970)) return std::nullopt;
  return fmt::format("{}-{}-{} {}", words.back(), month / 3 + 1, words[2], words[3]);
}

}  // namespace

bool is_spelled_out_date(std::string_view text) { return with_numeric_date(text).has_value(); }

double TimestampReader::read(const Table& table, const FoundColumn& found) {
  const std::string_view text = table.text(found.column);
  if (!found.unit.empty() && text.find(':') == std::string_view::npos) {
    const auto seconds = quantity_in(table, found);
    if (!seconds || std::abs(*seconds) > 1e9 * kLatestS) throw table.error(found.column, not_a_time(text).what());
    return counted_s(seconds, text) -
           (found.unit == "days" && *seconds > kDayS * kSpreadsheetEpochDays ? kDayS * kSpreadsheetEpochDays : 0);
  }
  const double t_s = read(table, found.column);
  first_count_ = first_count_.value_or(t_s);
  if (has_checked_for_days_ || t_s == *first_count_) return t_s;
  has_checked_for_days_ = true;
  if (t_s < kSpreadsheetEpochDays || t_s > kLatestSpreadsheetDays ||
      std::abs(t_s - *first_count_) >= kShortestLoggedStepS || text.find(':') != std::string_view::npos)
    return t_s;
  const std::string& title = table.header().titles[found.column];
  throw table.error(
      found.column,
      fmt::format("these times look like a spreadsheet's day numbers. If they are, say {}, and otherwise {}",
                  column_option("time_days", title), column_option("time_s", title)));
}

double TimestampReader::read(std::string_view text) {
  if (const auto numeric = with_numeric_date(text)) return read(*numeric);
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return counted_s(parse_number(text), text);
  std::size_t clock = colon;
  while (clock > 0 && text[clock - 1] >= '0' && text[clock - 1] <= '9') --clock;
  const auto seconds = time_of_day_s(text.substr(clock));
  if (!seconds) throw not_a_time(text);
  if (clock > 0) return kDayS * days_of(trim(text.substr(0, clock - 1))) + *seconds;
  if (last_time_of_day_s_ > *seconds + kDayS / 2) ++last_days_;
  last_time_of_day_s_ = seconds;
  return kDayS * last_days_ + *seconds;
}

double TimestampReader::read(const Table& table, std::size_t column) {
  const std::string_view text = trim(table.text(column));
  const bool is_count =
      text.find(':') == std::string_view::npos && (parse_number(text) || read_number(text).is_number());
  const auto count = is_count ? table.number(column) : std::nullopt;
  try {
    return is_count ? counted_s(count, text) : read(text);
  } catch (const Error& error) {
    throw table.error(column, error.what());
  }
}

double TimestampReader::days_of(std::string_view date) {
  if (date == last_date_ && !date.empty()) return last_days_;
  std::string_view rest = date;
  std::array<int, 3> parts{};
  for (int& part : parts) {
    part = take_digits(rest);
    take_mark(rest, "/-.,");
  }
  auto [year, month, day] = parts;
  bool unsure = false;
  if (date.size() == 8 && parts[1] < 0) {
    std::tie(year, month, day) = std::tuple(parts[0] / 10000, parts[0] / 100 % 100, parts[0] % 100);
  } else if (parts[0] <= 31) {
    const bool day_first = parts[0] > 12 || date.find('.') != std::string_view::npos;
    unsure = !day_first && parts[1] <= 12 && parts[0] != parts[1];
    std::tie(year, month, day) =
        std::tuple(parts[2] + (parts[2] < 100 ? 2000 : 0), parts[day_first ? 1 : 0], parts[day_first ? 0 : 1]);
  }
  const std::chrono::year_month_day civil = std::chrono::year(year) / month / day;
  if (!rest.empty() || year > 9999 || month > 12 || day > 31 || !civil.ok()) throw not_a_time(date);
  const double days = static_cast<double>(std::chrono::sys_days(civil).time_since_epoch().count());
  // The order of day and month matters only where the date changes, and the next day needs no guess.
  if (!last_date_.empty() && (unsure || order_is_unsure_) && days != last_days_ + 1) {
    throw bad_input("'{}' after '{}' is ambiguous in its day and month; write dates as 2025-03-20", date, last_date_);
  }
  order_is_unsure_ = unsure;
  last_date_ = date;
  return last_days_ = days;
}

std::string timestamp_text(double t_s) {
  const double whole = std::floor(t_s + 5e-4);
  return fmt::format("{:%Y-%m-%d %H:%M:%S}.{:03.0f}", fmt::gmtime(static_cast<std::time_t>(whole)),
                     std::max(0.0, t_s - whole) * 1e3);
}

}  // namespace wattune
