#include "tune/parameter_choice.hpp"

#include <algorithm>

#include "tune/baselines.hpp"
#include "tune/searcher.hpp"

namespace wattune {
namespace {

const Measurement* usable_default(const Recording& recording) {
  const auto row = recording.default_setting ? recording.rows.find(*recording.default_setting) : recording.rows.end();
  return row != recording.rows.end() && row->second.ok() ? &row->second : nullptr;
}

}  // namespace

std::vector<const Measurement*> ranked_rows(const Recording& recording, const Goal& goal) {
  std::vector<const Measurement*> rows;
  for (const auto& [setting, row] : recording.rows) {
    if (is_usable(row, goal)) rows.push_back(&row);
  }
  if (rows.empty()) return rows;
  const Measurement* reference = usable_default(recording);
  if (reference == nullptr) reference = std::ranges::min(rows, {}, &Measurement::time_s);
  std::erase_if(rows, [&](const Measurement* row) { return !goal.allows(slowdown_of(*row, *reference)); });
  std::ranges::stable_sort(rows, {},
                           [&](const Measurement* row) { return std::pair(goal.cost(*row), row != reference); });
  return rows;
}

std::vector<const Measurement*> time_energy_front(const Recording& recording) {
  std::vector<const Measurement*> rows, front;
  for (const auto& [setting, row] : recording.rows) {
    if (row.ok() && row.time_s && row.energy_j) rows.push_back(&row);
  }
  std::ranges::sort(rows, {}, [](const Measurement* row) { return std::pair(row->time_s, row->energy_j); });
  for (const Measurement* row : rows) {
    if (front.empty() || row->energy_j < front.back()->energy_j) front.push_back(row);
  }
  return front;
}

Error no_setting_worked(const std::vector<Measurement>& runs) {
  const auto failure = std::ranges::find_if_not(runs, &Measurement::ok);
  if (failure == runs.end()) return work_failed("no run has an energy; use --objective time, or longer runs");
  return work_failed("no setting worked. The first failure was {} at {}: {}", kStatusNames.of(failure->status),
                     to_text(failure->setting), failure->detail);
}

void conclude(TuningResult& result, const Recording& rows, const Goal& goal) {
  const auto ranked = ranked_rows(rows, goal);
  if (ranked.empty()) throw no_setting_worked(result.runs);
  const Measurement& best = *ranked.front();
  result.best = best.setting;
  result.best_time_s = best.time_s;
  result.best_energy_j = best.energy_j;
  if (const Measurement* at_default = usable_default(rows)) {
    result.energy_saving = saving_of(best, *at_default, goal);
    result.slowdown = slowdown_of(best, *at_default);
  }
}

}  // namespace wattune
