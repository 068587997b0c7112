// Reads a sweep as a whole: what its rows show only together, and a last row that was cut off.
#include <algorithm>

#include "base/held_values.hpp"
#include "base/log.hpp"
#include "results/summary_rows.hpp"
#include "results/sweep_csv.hpp"
#include "results/sweep_rows.hpp"

namespace wattune {
namespace {

// The first rows are held back until they have shown what the columns mean. The rest is streamed.
constexpr std::size_t kValuesToJudge = 300'000;
constexpr double kSuspectSpread = 1.5;
// A clock that follows a power limit wanders by less than this at each one.
constexpr double kObservedClockSpread = 1.1;

class SweepReader {
 public:
  SweepReader(Table& table, const ColumnChoices& choices, const MeasurementSink& sink)
      : table_(table), rows_(table, choices), sink_(sink) {
    is_judged_ = rows_.is_export();
  }

  void read() {
    const Table::Column last = table_.header().keys.size() - 1;
    std::string last_workload;
    SummaryRows summaries(table_, rows_);
    for (std::size_t values = 0; table_.next_row();) {
      if (!rows_.is_export() && summaries.is_summary()) {
        note("{}, line {}: this row sums up those above it, so it is left out", table_.name(), table_.line());
        continue;
      }
      SweepRow row = rows_.read();
      summaries.add(row.run);
      // Another job's figures may differ by any amount.
      const bool is_same_job = std::exchange(last_workload, row.run.workload) == row.run.workload;
      if (!rows_.is_export() && rows_.is_figure(last) && is_same_job && table_.ends_in_mid_number()) {
        warn("{}, line {}: the file seems to end in the middle of a number, so that row is left out", table_.name(),
             table_.line());
      } else if (is_judged_) {
        pass_on(row);
      } else {
        values += values_in(row.run) + row.cells.size();
        held_.push_back(std::move(row));
        if (values >= kValuesToJudge) judge(false);
      }
    }
    if (!is_judged_) judge(true);
  }

 private:
  void judge(bool whole) {
    is_judged_ = true;
    clock_is_observed_ = is_clock_only_observed();
    for (SweepRow& row : held_) move_observed_clock(row.run);
    warn_of_reached_knobs();
    std::vector<OtherColumn> others;
    for (const Table::Column column : rows_.others())
      others.push_back({table_.header().keys[column], table_.is_text(column)});
    job_columns_ = columns_that_name_jobs(others, held_, whole);
    std::vector<std::string> titles;
    for (const std::size_t i : job_columns_) titles.push_back(excerpt(table_.header().titles[rows_.others()[i]]));
    if (!titles.empty()) {
      note("{}: rows that differ in {} are kept apart, as different jobs. If they are repeats, say {}", table_.name(),
           join(titles, " or "), column_option("repeat", titles.back()));
    }
    for (SweepRow& row : held_) name_job(row);
    if (const double spread = spread_of_repeats(held_); spread > kSuspectSpread && rows_.fields().repeat.empty()) {
      warn(
          "{}: rows of one workload and setting are averaged, though their times differ {:.1f}-fold. If they are "
          "different jobs, name the "
          "columns that tell them apart, as in --column workload=app,batch_size",
          table_.name(), spread);
    }
    for (SweepRow& row : std::exchange(held_, {})) sink_(std::move(row.run));
  }

  void pass_on(SweepRow& row) {
    move_observed_clock(row.run);
    name_job(row);
    sink_(std::move(row.run));
  }

  void name_job(SweepRow& row) const {
    for (const std::size_t i : job_columns_) {
      const Table::Column column = rows_.others()[i];
      row.run.workload +=
          fmt::format("{}{}={}", row.run.workload.empty() ? "" : " ", table_.header().keys[column], row.cells[i]);
    }
  }

  // A sweep of the power limit often also logs the clock that each limit led to, which is then no knob.
  bool is_clock_only_observed() const {
    const auto& knobs = rows_.fields().knobs;
    if (knobs.empty() || knobs[0].second.field != Field::core || knobs[0].second.was_chosen ||
        table_.header().keys[knobs[0].second.column] == kCoreMhz ||
        says_asked_for(table_.header().keys[knobs[0].second.column]))
      return false;
    std::map<std::pair<std::string, double>, std::vector<double>> clocks;
    std::set<double> limits;
    for (const SweepRow& row : held_) {
      const double limit_w = *limits.insert(number_in(row.run.setting, kPowerLimitW).value_or(0)).first;
      clocks[{row.run.workload, limit_w}].push_back(number_in(row.run.setting, kCoreMhz).value());
    }
    const auto wanders_little = [](const auto& entry) {
      return std::ranges::max(entry.second) < kObservedClockSpread * std::ranges::min(entry.second);
    };
    return limits.size() > 1 && std::ranges::all_of(clocks, wanders_little);
  }

  void warn_of_reached_knobs() const {
    for (const auto& [knob, found] : rows_.fields().knobs) {
      const bool is_setting = found.field != Field::core || !clock_is_observed_;
      if (!is_setting || found.was_chosen || !says_reached(table_.header().keys[found.column])) continue;
      warn(
          "{}: {} is what the GPU reached, and stands in for the setting, so repeats may count as different settings. "
          "If a column holds what was asked for, say --column {}=HEADER",
          table_.name(), excerpt(table_.header().titles[found.column]), knob);
    }
  }

  void move_observed_clock(Measurement& run) const {
    if (!clock_is_observed_) return;
    run.counters[rows_.counter_name(rows_.fields().knobs[0].second.column)] = number_in(run.setting, kCoreMhz).value();
    run.setting.erase(kCoreMhz);
  }

  Table& table_;
  SweepRowReader rows_;
  const MeasurementSink& sink_;
  std::vector<SweepRow> held_;
  bool is_judged_ = false, clock_is_observed_ = false;
  std::vector<std::size_t> job_columns_;
};

}  // namespace

void read_sweep(Table& table, const ColumnChoices& choices, const MeasurementSink& sink) {
  SweepReader(table, choices.for_file(table.name(), table.header()), sink).read();
}

}  // namespace wattune
