#include <algorithm>
#include <set>

#include "base/units.hpp"
#include "bench/bench_report.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

constexpr std::size_t kRowsInOneTable = 1000;

std::string ratio_text(const std::optional<Ratio>& ratio) {
  if (!ratio) return "";
  return fmt::format("{:.2f}", ratio->value) + (ratio->error > 0 ? fmt::format(" ± {:.2f}", *ratio->error) : "");
}

std::string spread_text(const Summary& time) {
  return duration_text(time.mean) + (time.stddev ? " ± " + duration_text(time.stddev) : "");
}

// Each column's title and text. An empty text says that the result has nothing for it.
std::vector<std::pair<std::string, std::string>> bench_cells(const BenchResult& result, const BenchPlan& plan) {
  const Summary* time = result.ok() ? &result.time_s.value() : nullptr;
  const bool compared = plan.commands.size() > 1;
  const auto energy = [&](const std::optional<Summary>& joules) {
    return time && joules ? energy_text(joules->mean) : "";
  };
  return {{"command", result.command},
          {"setting", to_text(result.setting)},
          {"runs>", std::to_string(result.runs)},
          {"mean ± deviation>", time ? spread_text(*time) : ""},
          {"median>", time ? duration_text(time->median) : ""},
          {"95% interval>", time && time->error ? "± " + percent_text(*time->error / time->mean) : ""},
          {"speed-up>", compared ? ratio_text(result.speedup) : ""},
          {"GPU energy>", energy(result.gpu_energy_j)},
          {"CPU energy>", energy(result.cpu_energy_j)},
          {"energy ratio>", compared ? ratio_text(result.energy_ratio) : ""},
          {"time / top knobs>", ratio_text(result.knob_time_ratio)},
          {"energy / top knobs>", ratio_text(result.knob_energy_ratio)},
          {plan.weak_scaling ? "weak efficiency>" : "strong efficiency>", ratio_text(result.efficiency)},
          {"remark", result.ok() ? join(result.flags, ", ") : kStatusNames.of(result.status)}};
}

// Leaves out the columns that are empty in every row.
TextTable bench_table(const std::vector<BenchResult>& results, const BenchPlan& plan) {
  std::vector<std::vector<std::pair<std::string, std::string>>> rows;
  for (const BenchResult& result : results) rows.push_back(bench_cells(result, plan));
  std::vector<std::string> titles;
  std::vector<std::vector<std::string>> kept(rows.size());
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    if (std::ranges::all_of(rows, [&](const auto& row) { return row[column].second.empty(); })) continue;
    titles.push_back(rows[0][column].first);
    for (std::size_t row = 0; row < rows.size(); ++row) kept[row].push_back(std::move(rows[row][column].second));
  }
  TextTable table(titles);
  for (auto& row : kept) table.add(std::move(row));
  return table;
}

std::set<std::string> write_tables(OutputFile& file, const BenchPlan& plan, const BenchSource& source,
                                   std::string (TextTable::*render)() const) {
  std::set<std::string> flags;
  std::vector<BenchResult> results;
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    for (BenchResult& result : source(point)) {
      flags.insert(result.flags.begin(), result.flags.end());
      results.push_back(std::move(result));
    }
    const bool is_last = point + 1 == plan.points.size();
    if (results.size() < kRowsInOneTable && !is_last) continue;
    file.write((bench_table(results, plan).*render)() + (is_last ? "" : "\n"));
    results.clear();
  }
  return flags;
}

}  // namespace

void write_bench_text(OutputFile& file, const BenchPlan& plan, const BenchSource& source) {
  static const std::map<std::string, const char*> kAdvice{
      {"outliers", "some runs were far from the rest. Other work on this machine is the usual cause."},
      {"slow_first_run", "a cache was probably cold. Raise --warmup, or empty the cache with --prepare."},
      {"throttled", "power or heat held the GPU's clock down. `wattune export` has the reasons."}};
  const std::set<std::string> flags = write_tables(file, plan, source, &TextTable::text);
  if (plan.commands.size() > 1)
    file.write("\nSpeed-up and energy ratio are against the first command; their ± is a 95% interval.\n");
  for (const std::string& flag : flags) file.write(fmt::format("{}: {}\n", flag, kAdvice.at(flag)));
}

void write_bench_markdown(OutputFile& file, const BenchPlan& plan, const BenchSource& source) {
  write_tables(file, plan, source, &TextTable::markdown);
}

}  // namespace wattune
