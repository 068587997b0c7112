// Wang and Chu's study: what choosing clocks by a model saves, beside the best possible and any one fixed setting.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "predict/wang2018.hpp"
#include "tune/baselines.hpp"

namespace wattune {

// A workload's grid as measured and as modelled. Both have the default, unless nothing was modelled.
struct ModelledSweep {
  Recording measured;
  Recording modelled;
  std::optional<wang2018::Regime> regime;  // at the default
};

// A setting, with what was measured there.
struct Choice {
  Setting setting;
  double saving = 0, slowdown = 0;
};

struct WorkloadSavings {
  std::string workload;
  std::optional<wang2018::Regime> regime;
  Choice best;
  std::optional<Choice> pick;
};

// Means are over workloads, and unknown where there is none to take.
struct SavingsAtLimit {
  std::optional<double> max_slowdown;
  std::vector<WorkloadSavings> workloads;
  double oracle_saving = 0, oracle_slowdown = 0;
  FixedSetting best_fixed;
  std::size_t picks = 0, over_limit = 0, over_10_percent = 0;
  std::optional<double> model_saving, model_slowdown;
  // A pick that measures worse than the default counts as 0 in these.
  std::optional<double> model_saving_reverting, max_saving;
  std::map<wang2018::Regime, double> by_regime;
  // Over the picks that are slower by more than 0 and at most 10%.
  std::optional<double> within_10_percent_saving, within_10_percent_slowdown;
};

struct FixedSavings {
  Setting setting;
  std::size_t workloads = 0;  // that were measured there
  double saving = 0, slowdown = 0;
  double saving_screened = 0;  // counts 0 where it measured faster, or drew more power, than the default
};

struct DeviceSavings {
  std::string device;
  Setting default_setting;
  bool held_out = false;  // the model never saw the workload that it picked for
  SavingsAtLimit main;
  std::vector<SavingsAtLimit> tradeoff;
  std::vector<FixedSavings> fixed;
  Origin origin = Origin::recorded;
};

// The sweeps are of one device. `limits` are those of the trade-off.
DeviceSavings study_savings(std::vector<ModelledSweep> sweeps, const Goal& goal,
                            const std::vector<std::optional<double>>& limits);

}  // namespace wattune
