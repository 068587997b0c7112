#include "predict/savings.hpp"

#include <algorithm>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr double kPublishedLimit = 0.1;

std::optional<double> mean_if_any(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(mean(values));
}

Choice choice_at(const Recording& measured, const Setting& setting, const Goal& goal) {
  const Measurement& row = measured.rows.at(setting);
  return {setting, saving_of(row, measured.at_default(), goal).value(), slowdown_of(row, measured.at_default())};
}

void summarise_picks(SavingsAtLimit& result, const Goal& goal) {
  std::vector<double> savings, slowdowns, reverting, within_savings, within_slowdowns;
  std::map<wang2018::Regime, std::vector<double>> by_regime;
  for (const WorkloadSavings& workload : result.workloads) {
    if (!workload.pick) continue;
    const auto& [setting, saving, slowdown] = *workload.pick;
    savings.push_back(saving);
    slowdowns.push_back(slowdown);
    reverting.push_back(std::max(0.0, saving));
    if (workload.regime) by_regime[*workload.regime].push_back(reverting.back());
    if (slowdown > 0 && slowdown <= kPublishedLimit) {
      within_savings.push_back(saving);
      within_slowdowns.push_back(slowdown);
    }
    result.over_10_percent += slowdown > kPublishedLimit ? 1 : 0;
    result.over_limit += goal.allows(slowdown) ? 0 : 1;
  }
  result.picks = savings.size();
  result.model_saving = mean_if_any(savings);
  result.model_slowdown = mean_if_any(slowdowns);
  result.model_saving_reverting = mean_if_any(reverting);
  if (!reverting.empty()) result.max_saving = std::ranges::max(reverting);
  for (const auto& [regime, values] : by_regime) result.by_regime[regime] = mean(values);
  result.within_10_percent_saving = mean_if_any(within_savings);
  result.within_10_percent_slowdown = mean_if_any(within_slowdowns);
}

SavingsAtLimit savings_at(std::span<const Recording> measured, std::span<const ModelledSweep> models,
                          const Goal& goal) {
  SavingsAtLimit result{.max_slowdown = goal.max_slowdown, .best_fixed = best_fixed_setting(measured, goal)};
  for (std::size_t i = 0; i < measured.size(); ++i) {
    WorkloadSavings workload{measured[i].workload, models[i].regime,
                             choice_at(measured[i], best_row(measured[i], goal)->setting, goal)};
    if (!models[i].modelled.rows.empty()) {
      workload.pick = choice_at(measured[i], best_row(models[i].modelled, goal)->setting, goal);
    }
    result.oracle_saving += workload.best.saving / static_cast<double>(measured.size());
    result.oracle_slowdown += workload.best.slowdown / static_cast<double>(measured.size());
    result.workloads.push_back(std::move(workload));
  }
  summarise_picks(result, goal);
  return result;
}

std::vector<FixedSavings> fixed_savings(std::span<const Recording> measured, const Goal& goal) {
  std::map<Setting, FixedSavings> sums;
  for (const Recording& recording : measured) {
    for (const auto& [setting, row] : recording.rows) {
      const Choice choice = choice_at(recording, setting, goal);
      FixedSavings& sum = sums.try_emplace(setting, FixedSavings{setting}).first->second;
      ++sum.workloads;
      sum.saving += choice.saving;
      sum.slowdown += choice.slowdown;
      if (choice.slowdown >= 0 && row.power_w <= recording.at_default().power_w) sum.saving_screened += choice.saving;
    }
  }
  std::vector<FixedSavings> means;
  for (auto& [setting, sum] : sums) {
    for (double* value : {&sum.saving, &sum.slowdown, &sum.saving_screened})
      *value /= static_cast<double>(sum.workloads);
    means.push_back(std::move(sum));
  }
  return means;
}

}  // namespace

DeviceSavings study_savings(std::vector<ModelledSweep> sweeps, const Goal& goal,
                            const std::vector<std::optional<double>>& limits) {
  std::vector<Recording> measured;
  for (ModelledSweep& sweep : sweeps) {
    // A pick can be judged only where it was measured.
    std::erase_if(sweep.measured.rows, [](const auto& row) { return !row.second.ok() || !row.second.energy_j; });
    std::erase_if(sweep.modelled.rows, [&](const auto& row) { return !sweep.measured.rows.contains(row.first); });
    measured.push_back(std::move(sweep.measured));
  }
  DeviceSavings result{.device = measured.front().device,
                       .default_setting = measured.front().default_setting.value(),
                       .main = savings_at(measured, sweeps, goal),
                       .fixed = fixed_savings(measured, goal)};
  for (const Recording& recording : measured) result.origin = std::max(result.origin, recording.at_default().origin);
  for (const std::optional<double> limit : limits) {
    result.tradeoff.push_back(savings_at(measured, sweeps, {goal.objective, limit, goal.host_power_w}));
  }
  return result;
}

}  // namespace wattune
