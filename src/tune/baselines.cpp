#include "tune/baselines.hpp"

namespace wattune {
namespace {

bool can_be_ranked(const Measurement& run, const Goal& goal) {
  return run.ok() && run.time_s && (run.energy_j || goal.objective == Objective::time);
}

bool qualifies(const Measurement& run, const Recording& recording, const Goal& goal) {
  return can_be_ranked(run, goal) &&
         (!recording.default_setting || goal.allows(slowdown_of(run, recording.at_default())));
}

}  // namespace

double slowdown_of(const Measurement& run, const Measurement& at_default) {
  return run.time_s.value() / at_default.time_s.value() - 1;
}

std::optional<double> saving_of(const Measurement& run, const Measurement& at_default, const Goal& goal) {
  if (!run.energy_j || !at_default.energy_j) return std::nullopt;
  return 1 - goal.energy_j(run) / goal.energy_j(at_default);
}

const Measurement* best_row(const Recording& recording, const Goal& goal) {
  const Measurement* best = recording.default_setting ? &recording.at_default() : nullptr;
  for (const auto& [setting, row] : recording.rows) {
    if (qualifies(row, recording, goal) && (best == nullptr || goal.cost(row) < goal.cost(*best))) best = &row;
  }
  return best;
}

FixedSetting best_fixed_setting(std::span<const Recording> recordings, const Goal& goal) {
  const auto count = static_cast<double>(recordings.size());
  FixedSetting best{recordings.front().default_setting.value()};
  double best_cost = count;
  for (const auto& [setting, first_row] : recordings.front().rows) {
    double cost = 0, saving = 0, served = 0;
    for (const Recording& recording : recordings) {
      const auto row = recording.rows.find(setting);
      if (row == recording.rows.end() || !qualifies(row->second, recording, goal)) break;
      cost += goal.cost(row->second) / goal.cost(recording.at_default());
      saving += saving_of(row->second, recording.at_default(), goal).value_or(0);
      ++served;
    }
    if (served == count && cost < best_cost) {
      best_cost = cost;
      best = {setting, saving / count};
    }
  }
  return best;
}

}  // namespace wattune
