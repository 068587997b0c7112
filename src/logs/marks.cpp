#include "logs/marks.hpp"

#include <algorithm>

#include "base/held_values.hpp"
#include "base/text.hpp"
#include "logs/timestamp.hpp"
#include "text/table.hpp"

namespace wattune {
namespace {

constexpr std::size_t kValuesPerMark = 3;
constexpr std::string_view kPhasePrefix = "phase:";

}  // namespace

std::vector<MarkedRun> read_marks(const std::string& path) {
  TextInput input(path);
  auto header = find_header(input, [](const TableHeader& line) {
    return line.keys.size() > 1 && (line.has("start") || line.has("start_s"));
  });
  if (!header) throw bad_input("{} needs a header with the columns start and end", input.name());
  Table table(input, std::move(*header));
  const Table::Column start = table.require({"start", "start_s"}), end = table.require({"end", "end_s"});
  const std::vector<std::string>& titles = table.header().titles;
  std::vector<TimestampReader> readers(titles.size());
  const auto time_in = [&](Table::Column column) { return readers[column].read(table, column); };
  std::vector<MarkedRun> runs;
  for (HeldValues held; table.next_row();) {
    held.add(kValuesPerMark, input.name());
    MarkedRun& run = runs.emplace_back(MarkedRun{time_in(start), time_in(end)});
    if (run.end_s <= run.start_s) throw table.error(end, "a run must end after it starts");
    for (Table::Column column = 0; column < titles.size(); ++column) {
      if (!lowercase(titles[column]).starts_with(kPhasePrefix)) continue;
      held.add(kValuesPerMark + values_in(titles[column]), input.name());
      run.phases.push_back({titles[column].substr(kPhasePrefix.size()), time_in(column)});
      if (run.phases.back().start_s < run.start_s || run.phases.back().start_s > run.end_s)
        throw table.error(column, "it lies outside its run");
    }
    std::ranges::stable_sort(run.phases, {}, &PhaseMark::start_s);
  }
  if (runs.empty()) throw bad_input("{} has no runs", input.name());
  std::ranges::sort(runs, {}, &MarkedRun::start_s);
  const auto overlap =
      std::ranges::adjacent_find(runs, [](const MarkedRun& a, const MarkedRun& b) { return a.end_s > b.start_s; });
  if (overlap != runs.end())
    throw bad_input("{}: the run at {} overlaps the next", input.name(), timestamp_text(overlap->start_s));
  return runs;
}

}  // namespace wattune
