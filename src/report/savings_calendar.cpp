#include "report/savings_calendar.hpp"

#include <chrono>
#include <ctime>

#include "base/units.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

using std::chrono::sys_days;

constexpr double kDayS = 86400;
constexpr std::size_t kPeriodsInText = 4;

struct PeriodTotal {
  std::size_t runs = 0;
  double time_s = 0, energy_j = 0;
  Estimate saved_j;
  std::optional<double> money, carbon_g;

  void add(const WatchRecord& record, double share) {
    ++runs;
    time_s += share * record.time_s;
    energy_j += share * record.energy_j.value_or(0);
    const Estimate saved = record.saved_j.value_or(Estimate{}).times(share);
    saved_j += saved;
    if (record.tariff.price) money = money.value_or(0) + *record.tariff.price * saved.value / Tariff::kJoulesInKwh;
    if (record.tariff.carbon_g)
      carbon_g = carbon_g.value_or(0) + *record.tariff.carbon_g * saved.value / Tariff::kJoulesInKwh;
  }
};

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
  std::map<sys_days, PeriodTotal, std::greater<>> totals;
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
    const double default_j = total.energy_j + total.saved_j.value;
    rows.push_back(
        {{"from", fmt::format("{}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()})},
         {"runs", total.runs},
         {"time_s", total.time_s},
         {"gpu_energy_j", total.energy_j},
         {"saved_energy_j", total.saved_j.value},
         {"saved_energy_j_interval", {{"low", total.saved_j.low}, {"high", total.saved_j.high}}},
         {"energy_saving", default_j > 0 ? Json(total.saved_j.value / default_j) : Json()},
         {"saved_money", total.money},
         {"saved_carbon_g", total.carbon_g}});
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
      table.add({title + row["from"].get<std::string>(), row["runs"].dump(),
                 energy_text(row["gpu_energy_j"].get<double>()), energy_text(row["saved_energy_j"].get<double>()),
                 percent_text(row["energy_saving"].get<std::optional<double>>())});
    }
  }
  return calendar.at("weeks").empty() ? "" : table.text();
}

}  // namespace wattune
