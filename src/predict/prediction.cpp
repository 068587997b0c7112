#include "predict/prediction.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "tune/baselines.hpp"

namespace wattune {
namespace {

using wang2018::Clocks;
using wang2018::Kernel;

void explain(WorkloadPrediction& result, const GpuSpec& gpu, const Kernel& kernel, const Goal& goal) {
  const Clocks top = Clocks::of({}, gpu);
  const auto at_default = estimate(gpu, kernel, top);
  const auto lowest = [&](const std::vector<double>& steps, double Clocks::*clock) {
    Clocks clocks = top;
    for (const double mhz : steps) {
      clocks.*clock = mhz;
      if (goal.allows(estimate(gpu, kernel, clocks).time_s / at_default.time_s - 1)) break;
    }
    return clocks.*clock;
  };
  result.regime = at_default.regime;
  result.lowest_clocks = {lowest(gpu.core_mhz, &Clocks::core_mhz), lowest(gpu.mem_mhz, &Clocks::mem_mhz)};
}

Prediction point_at(const GpuSpec& gpu, const Kernel& kernel, Clocks clocks, double scale) {
  const auto [cycles, regime, time_s] = estimate(gpu, kernel, clocks);
  return {.setting = clocks.setting(), .time_s = time_s * scale, .cycles = cycles, .regime = regime};
}

std::vector<Prediction> whole_grid(const GpuSpec& gpu, const Kernel& kernel, const Measurement& profile) {
  const Clocks profiled = Clocks::of(profile.setting, gpu);
  if (!profile.time_s) warn("{} has no measured time, so its predictions are not scaled", excerpt(profile.workload));
  const double scale = profile.time_s ? *profile.time_s / estimate(gpu, kernel, profiled).time_s : 1;
  std::vector<Prediction> points;
  for (const double core_mhz : gpu.core_mhz) {
    for (const double mem_mhz : gpu.mem_mhz) points.push_back(point_at(gpu, kernel, {core_mhz, mem_mhz}, scale));
  }
  return points;
}

bool within_grid(Clocks clocks, const GpuSpec& gpu) {
  return clocks.core_mhz >= gpu.core_mhz.front() && clocks.core_mhz <= gpu.core_mhz.back() &&
         clocks.mem_mhz >= gpu.mem_mhz.front() && clocks.mem_mhz <= gpu.mem_mhz.back();
}

const Measurement* row_at_default(const Recording& recording, const Setting& default_setting) {
  const auto agrees = [&](const auto& entry) {
    return !default_setting.contains(entry.first) || default_setting.at(entry.first) == entry.second;
  };
  const Measurement* found = nullptr;
  for (const auto& [setting, row] : recording.rows) {
    if (row.ok() && std::ranges::all_of(setting, agrees)) found = &row;
  }
  return found;
}

}  // namespace

std::vector<WorkloadPrediction> predict_analytically(const std::vector<Recording>& profiles, const GpuSpec& gpu,
                                                     const wang2018::HintsByWorkload& hints, const Goal& goal) {
  const bool is_sweep = std::ranges::any_of(profiles, [](const Recording& profile) { return profile.rows.size() > 1; });
  std::vector<WorkloadPrediction> results;
  for (const Recording& profile : profiles) {
    WorkloadPrediction result{profile.workload};
    const auto hinted = hints.find(profile.workload);
    std::optional<Kernel> explained;
    for (const auto& [setting, row] : profile.rows) {
      if (!row.ok()) continue;
      const Kernel kernel = Kernel::of(row, hinted == hints.end() ? wang2018::Hints{} : hinted->second);
      const Clocks clocks = Clocks::of(setting, gpu);
      if (!within_grid(clocks, gpu)) result.outside_range = {"the clocks"};
      if (clocks.core_mhz <= gpu.default_core_mhz || !explained) explained = kernel;
      if (is_sweep) {
        result.points.push_back(point_at(gpu, kernel, clocks, 1));
        result.points.back().measured_time_s = row.time_s;
      } else {
        result.points = whole_grid(gpu, kernel, row);
      }
    }
    if (!explained) {
      warn("skipping {}: none of its runs succeeded", excerpt(profile.workload));
      continue;
    }
    explain(result, gpu, *explained, goal);
    results.push_back(std::move(result));
  }
  return results;
}

std::vector<WorkloadPrediction> predict_learned(const std::vector<Recording>& profiles, const LearnedModel& model,
                                                const TimeRatio& analytical, const Goal& goal) {
  std::vector<WorkloadPrediction> results;
  for (const Recording& profile : profiles) {
    const Measurement* row = row_at_default(profile, model.default_setting());
    if (row == nullptr) {
      warn("skipping {}: it has no row at the model's default setting {}", excerpt(profile.workload),
           to_text(model.default_setting()));
      continue;
    }
    Measurement at_default = *row;
    at_default.setting = model.default_setting();
    const Forecast forecast = model.predict(at_default, analytical);
    WorkloadPrediction& result = results.emplace_back(WorkloadPrediction{profile.workload, {}, forecast.outside_range});
    for (const LearnedPrediction& point : forecast.points) {
      result.points.push_back(
          {point.setting, point.time_s, point.power_w, {}, {}, point.time_interval_s, point.power_interval_w});
      if (const auto known = profile.rows.find(point.setting); known != profile.rows.end() && &known->second != row) {
        result.points.back().measured_time_s = known->second.time_s;
        result.points.back().measured_power_w = known->second.power_w;
      }
    }
    const Recording predicted = recording_of(forecast, model.default_setting());
    const Measurement& best = *best_row(predicted, goal);
    result.best = best.setting;
    result.energy_saving = saving_of(best, predicted.at_default(), goal);
    result.slowdown = slowdown_of(best, predicted.at_default());
  }
  return results;
}

Recording recording_of(const Forecast& forecast, const Setting& default_setting) {
  Recording recording{.default_setting = default_setting};
  for (const LearnedPrediction& point : forecast.points) {
    recording.rows[point.setting] = row_of(point.setting, point.time_s, point.power_w);
  }
  return recording;
}

}  // namespace wattune
