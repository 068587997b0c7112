#include "report/savings_calendar.hpp"

#include <chrono>
#include <ctime>

#include "report/job_total.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

using std::chrono::sys_days;

constexpr double kDayS = 86400;
constexpr std::size_t kPeriodsInText = 4;

std::pair<sys_days, sys_days> week_of(sys_days day) {
  const sys_days monday = day - (std::chrono::weekday(day) - std::chrono::Monday);
  return {monday, monday + std::chrono::weeks(1)};
}

std::pair<sys_days, sys_days> month_of(sys_days day) {
  const std::chrono::year_month_day date(day);
  const std::chrono::year_month month = date.year() / date.month();
  return {month / 1, (month + std::chrono::months(1)) / 1};
}

Json totals_by(const std::vector<WatchRecord>& records, std::pair<sys_days, sys_days> (*period_of)(sys_days)) {
  std::map<sys_days, JobTotal, std::greater<>> totals;
  for (const WatchRecord& record : records) {
    std::tm start{};
    if (record.origin == Origin::simulated ||
        strptime(record.started_at.c_str(), "%Y-%m-%dT%H:%M:%S", &start) == nullptr)
      continue;
    const auto start_s = static_cast<double>(timegm(&start));
    for (double t_s = start_s; t_s < start_s + record.time_s;) {
      const auto [first, next] = period_of(sys_days(std::chrono::days(static_cast<int>(std::floor(t_s / kDayS)))));
      const double end_s =
          std::min(start_s + record.time_s, kDayS * static_cast<double>(next.time_since_epoch().count()));
      totals[first].add(record, (end_s - std::exchange(t_s, end_s)) / record.time_s);
    }
  }
  Json rows = Json::array();
  for (const auto& [first, total] : totals) {
    const std::chrono::year_month_day date(first);
    rows.push_back(total.json_after(
        {{"from", fmt::format("{}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()})}}));
  }
  return rows;
}

}  // namespace

Json savings_calendar(const std::vector<WatchRecord>& records) {
  return {{"weeks", totals_by(records, week_of)}, {"months", totals_by(records, month_of)}};
}

std::string savings_calendar_text(const Json& calendar) {
  TextTable table({"saved by auto", "runs>", "used>", "saved>", "share>"});
  for (const auto& [name, title] : {std::pair{"weeks", "week from "}, {"months", "month from "}}) {
    for (std::size_t i = 0; i < std::min(kPeriodsInText, calendar.at(name).size()); ++i) {
      const Json& row = calendar[name][i];
      table.add(JobTotal::cells_of(title + row["from"].get<std::string>(), row));
    }
  }
  return calendar.at("weeks").empty() ? "" : table.text();
}

}  // namespace wattune
