#include "results/job_columns.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/statistics.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr auto kRepeatWords = std::to_array<std::string_view>(
    {"run",     "rep",     "repeat", "repetition", "trial",     "iteration", "iter",  "seed",
     "attempt", "round",   "sample", "warm",       "timestamp", "date",      "taken", "note",
     "notes",   "comment", "remark", "remarks",    "detail",    "unnamed",   "row"});
constexpr auto kMeasuredWords = std::to_array<std::string_view>(
    {"util",      "utilization", "utilisation", "pct",        "percent", "temp",   "temperature",
     "active",    "occupancy",   "efficiency",  "throughput", "power",   "energy", "time",
     "latency",   "fan",         "mhz",         "clock",      "clocks",  "pstate", "throttle",
     "throttled", "loss",        "accuracy",    "used",       "std",     "stddev"});
constexpr auto kJobWords = std::to_array<std::string_view>(
    {"host",      "hostname", "node",  "machine",   "gpu",    "uuid",    "serial", "batch",  "bs",
     "batchsize", "size",     "model", "precision", "dtype",  "variant", "kernel", "input",  "argno",
     "dataset",   "seq",      "len",   "length",    "config", "phase",   "stage",  "backend"});
// A column names jobs if nearly all of its values were swept over the settings, which a measured figure's are not.
constexpr double kSweptShareOfRows = 0.8;

template <class Words>
bool has_word(const std::string& key, const Words& words) {
  return std::ranges::any_of(split(key, '_'),
                             [&](std::string_view word) { return std::ranges::count(words, word) > 0; });
}

// Numbers each distinct value in the order of its first appearance.
template <class ValueOf>
std::vector<std::size_t> numbered(std::size_t rows, ValueOf value_of) {
  std::map<decltype(value_of(0)), std::size_t> numbers;
  std::vector<std::size_t> all(rows);
  for (std::size_t row = 0; row < rows; ++row)
    all[row] = numbers.try_emplace(value_of(row), numbers.size()).first->second;
  return all;
}

std::size_t count_of(const std::vector<std::size_t>& numbers) {
  return numbers.empty() ? 0 : std::ranges::max(numbers) + 1;
}

// Each row's job, and its point: that job at one setting.
struct Grouping {
  std::vector<std::size_t> jobs, points;

  Grouping split_by(const std::vector<SweepRow>& rows, std::size_t column) const {
    const auto with_cell = [&](const std::vector<std::size_t>& numbers) {
      return numbered(rows.size(), [&](std::size_t row) {
        return std::pair(numbers[row], std::string_view(rows[row].cells[column]));
      });
    };
    return {with_cell(jobs), with_cell(points)};
  }

  std::vector<std::size_t> settings_of_each_job() const {
    std::vector<std::size_t> counts(count_of(jobs));
    for (std::size_t row = 0, next_point = 0; row < jobs.size(); ++row) {
      if (points[row] == next_point) ++counts[jobs[row]], ++next_point;
    }
    return counts;
  }
};

Grouping grouping_of(const std::vector<SweepRow>& rows) {
  auto jobs =
      numbered(rows.size(), [&](std::size_t row) { return std::pair(rows[row].run.device, rows[row].run.workload); });
  auto points = numbered(rows.size(), [&](std::size_t row) { return std::pair(jobs[row], rows[row].run.setting); });
  return {std::move(jobs), std::move(points)};
}

bool was_swept(const Grouping& before, const Grouping& after) {
  const std::vector<std::size_t> had = before.settings_of_each_job(), has = after.settings_of_each_job();
  double swept = 0;
  for (std::size_t row = 0; row < after.jobs.size(); ++row)
    swept += has[after.jobs[row]] >= std::max<std::size_t>(2, (had[before.jobs[row]] + 1) / 2) ? 1 : 0;
  return swept >= kSweptShareOfRows * static_cast<double>(after.jobs.size());
}

}  // namespace

std::vector<std::size_t> columns_that_name_jobs(const std::vector<OtherColumn>& columns,
                                                const std::vector<SweepRow>& rows, bool whole) {
  std::vector<std::size_t> chosen;
  Grouping grouping = columns.empty() ? Grouping{} : grouping_of(rows);
  const auto is_named_as_a_job = [](const OtherColumn& column) {
    return has_word(column.key, kJobWords) && !has_word(column.key, kMeasuredWords);
  };
  // The likeliest come first, so that one which only follows from them is not added too.
  for (const bool by_name : {true, false}) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const OtherColumn& column = columns[i];
      if (is_named_as_a_job(column) != by_name || has_word(column.key, kRepeatWords) ||
          (!column.is_text && has_word(column.key, kMeasuredWords)))
        continue;
      const bool may_vary_later = by_name && !whole;
      if (!may_vary_later && count_of(grouping.points) == rows.size()) continue;
      Grouping finer = grouping.split_by(rows, i);
      if (!may_vary_later &&
          (count_of(finer.points) == count_of(grouping.points) || !(by_name || was_swept(grouping, finer))))
        continue;
      chosen.push_back(i);
      grouping = std::move(finer);
    }
  }
  std::ranges::sort(chosen);
  return chosen;
}

double spread_of_repeats(const std::vector<SweepRow>& rows) {
  const std::vector<std::size_t> points = grouping_of(rows).points;
  std::vector<std::vector<double>> times(count_of(points));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (const Measurement& run = rows[row].run;
        run.time_s && !(run.counters.contains(kWarmUp) && run.counters.at(kWarmUp) > 0))
      times[points[row]].push_back(*run.time_s);
  }
  std::vector<double> ratios;
  for (const std::vector<double>& repeats : times) {
    if (repeats.size() > 1) ratios.push_back(std::ranges::max(repeats) / std::ranges::min(repeats));
  }
  return ratios.empty() ? 1 : median(ratios);
}

}  // namespace wattune
