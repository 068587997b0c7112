// Language-model work on an H100, from public sweeps of its power limit. The clock that each limit reached stands in
// for a lock at that clock.
#pragma once

#include <fstream>

#include "base/text.hpp"
#include "recordings.hpp"
#include "sim/work_curve.hpp"

namespace wattune {

// The times are for 1,000 tokens. The memory's traffic was not recorded, and `traffic` is its share of the bandwidth at
// the highest clock that was.
inline Recording language_model_rows(const std::string& workload, double traffic) {
  constexpr double kTopMhz = 1980;
  Recording rows;
  std::ifstream file(recording_named("modern/h100-vllm-caps.csv"));
  double shortest_s = INFINITY;
  // The limits come in ascending order. A row that is slower than one at a lower limit is taken for a stall.
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string_view> cells = split(trim(line), ',');
    if (cells.at(1) != workload || parse_number(cells.at(3)) > 1.01 * shortest_s) continue;
    Measurement& row = rows.rows[{{kCoreMhz, parse_number(cells.at(5)).value()}}];
    row = {.time_s = parse_number(cells.at(3)), .power_w = parse_number(cells.at(4))};
    shortest_s = std::min(shortest_s, row.time_s.value());
  }
  // Work that sits at the limit never reached the top clock, so its last two rows are carried on in a straight line.
  const auto last = rows.rows.rbegin(), before = std::next(last);
  const auto mhz_of = [](const auto& row) { return number_in(row->first, kCoreMhz).value(); };
  const double beyond = (kTopMhz - mhz_of(before)) / (mhz_of(last) - mhz_of(before));
  const Measurement top{
      .time_s = 1 / std::lerp(1 / before->second.time_s.value(), 1 / last->second.time_s.value(), beyond),
      .power_w = std::lerp(before->second.power_w.value(), last->second.power_w.value(), beyond)};
  rows.rows[{{kCoreMhz, kTopMhz}}] = top;
  for (auto& [setting, row] : rows.rows) {
    const double share = traffic * shortest_s / row.time_s.value();
    row.counters = {{"mem_util_pct", 100 * share}, {"dram_active", share}};
  }
  return rows;
}

inline std::shared_ptr<const WorkCurve> language_model_work(const std::string& workload, double traffic) {
  return std::make_shared<const WorkCurve>(language_model_rows(workload, traffic));
}

}  // namespace wattune
