#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/goal.hpp"
#include "predict/wang2018_fit.hpp"

namespace wattune {

// A model fills in only the fields that it can predict.
struct Prediction {
  Setting setting;
  double time_s = 0;
  std::optional<double> power_w, cycles;
  std::optional<wang2018::Regime> regime;
  std::optional<Interval> time_interval_s, power_interval_w;
  std::optional<double> measured_time_s, measured_power_w;
};

struct WorkloadPrediction {
  std::string workload;
  std::vector<Prediction> points;
  std::vector<std::string> outside_range;  // inputs beyond those that the model was fitted on

  // The analytical model's account at the default clocks, and the lowest that each clock alone can go within the limit.
  std::optional<wang2018::Regime> regime;
  std::optional<wang2018::Clocks> lowest_clocks;

  // The learned model's best setting within the limit.
  std::optional<Setting> best;
  std::optional<double> energy_saving, slowdown;
};

// With one row for each workload it predicts the GPU's whole grid, scaled to the measured time where there is one.
// Otherwise it predicts each row from its own counters, unscaled.
std::vector<WorkloadPrediction> predict_analytically(const std::vector<Recording>& profiles, const GpuSpec& gpu,
                                                     const wang2018::HintsByWorkload& hints, const Goal& goal);

// A row that names no knob counts as the default's. A workload with no such row is skipped with a warning.
std::vector<WorkloadPrediction> predict_learned(const std::vector<Recording>& profiles, const LearnedModel& model,
                                                const TimeRatio& analytical, const Goal& goal);

// The forecast as rows, so that it can be ranked like measurements.
Recording recording_of(const Forecast& forecast, const Setting& default_setting);

}  // namespace wattune
