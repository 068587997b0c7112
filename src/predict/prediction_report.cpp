#include "predict/prediction_report.hpp"

#include "base/json.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "text/text_table.hpp"

namespace wattune {
namespace {

using wang2018::kRegimeNames;

std::string advice(const WorkloadPrediction& result, const std::optional<GpuSpec>& gpu) {
  if (result.best) {
    if (result.energy_saving == 0) return "no setting is predicted to be better than the default.";
    return fmt::format("{} is predicted to save {} at a slowdown of {}.", to_text(*result.best),
                       percent_text(result.energy_saving), percent_text(result.slowdown));
  }
  constexpr Names<wang2018::Regime, 4> kBounds{
      "",
      {"bound by computation", "bound by memory bandwidth", "bound by memory latency, which its few warps cannot hide",
       "bound by instruction latency, which its few warps cannot hide"}};
  const auto [core_mhz, mem_mhz] = result.lowest_clocks.value();
  std::vector<std::string> drops;
  if (core_mhz < gpu.value().default_core_mhz)
    drops.push_back(fmt::format("the core clock can drop to {} MHz", core_mhz));
  if (mem_mhz < gpu->default_mem_mhz) drops.push_back(fmt::format("the memory clock can drop to {} MHz", mem_mhz));
  return fmt::format("{}; {}.", kBounds.of(result.regime.value()),
                     drops.empty() ? "no clock can drop" : join(drops, ", or "));
}

std::string points_table(const WorkloadPrediction& result) {
  const bool learned = result.best.has_value();
  TextTable table(
      learned ? std::vector<std::string>{"setting", "time>", "90% interval>", "power>", "90% interval>", "energy>"}
              : std::vector<std::string>{"setting", "time>", "cycles a round>", "regime"});
  for (const Prediction& point : result.points) {
    if (!learned) {
      table.add({to_text(point.setting), duration_text(point.time_s), fmt::format("{:.0f}", point.cycles.value()),
                 kRegimeNames.of(point.regime.value())});
      continue;
    }
    const Interval time = point.time_interval_s.value(), power = point.power_interval_w.value();
    table.add({to_text(point.setting), duration_text(point.time_s),
               duration_text(time.low) + " to " + duration_text(time.high), power_text(point.power_w),
               power_text(power.low) + " to " + power_text(power.high),
               energy_text(point.time_s * point.power_w.value())});
  }
  return table.text();
}

std::optional<double> time_error(const std::vector<WorkloadPrediction>& results) {
  std::vector<double> errors;
  for (const WorkloadPrediction& result : results) {
    for (const Prediction& point : result.points) {
      if (point.measured_time_s) errors.push_back(std::abs(point.time_s / *point.measured_time_s - 1));
    }
  }
  return errors.empty() ? std::nullopt : std::optional(mean(errors));
}

Json interval_json(const std::optional<Interval>& interval) {
  return interval ? Json::array({interval->low, interval->high}) : Json();
}

}  // namespace

std::string prediction_text(const std::vector<WorkloadPrediction>& results, const Goal& goal,
                            const std::optional<GpuSpec>& gpu, bool every_setting) {
  std::string text;
  for (const WorkloadPrediction& result : results) {
    if (every_setting) text += points_table(result) + "\n";
    text += fmt::format("{}: {}\n", printable(result.workload), advice(result, gpu));
    if (!result.outside_range.empty()) {
      text +=
          fmt::format("  Outside the model's range, so less sure: {}\n", printable(join(result.outside_range, ", ")));
    }
    if (every_setting) text += "\n";
  }
  if (!every_setting) text += "\n--all shows every setting. ";
  text +=
      fmt::format("These are predictions, {}; `wattune tune` measures.\n",
                  goal.max_slowdown ? "within a slowdown of " + percent_text(goal.max_slowdown) : "at any slowdown");
  if (const auto error = time_error(results)) {
    text += fmt::format("Against the file's own rows, the mean error in time is {}.\n", percent_text(error));
  }
  return text;
}

Json prediction_json(const std::vector<WorkloadPrediction>& results, const std::optional<GpuSpec>& gpu) {
  Json workloads = Json::array(), predictions = Json::array();
  for (const WorkloadPrediction& result : results) {
    workloads.push_back({{"workload", result.workload},
                         {"advice", advice(result, gpu)},
                         {"regime", kRegimeNames.of(result.regime)},
                         {"best", result.best},
                         {"energy_saving", result.energy_saving},
                         {"slowdown", result.slowdown},
                         {"outside_range", result.outside_range}});
    for (const Prediction& point : result.points) {
      predictions.push_back({{"workload", result.workload},
                             {"setting", point.setting},
                             {"time_s", point.time_s},
                             {"power_w", point.power_w},
                             {"cycles", point.cycles},
                             {"regime", kRegimeNames.of(point.regime)},
                             {"time_interval_s", interval_json(point.time_interval_s)},
                             {"power_interval_w", interval_json(point.power_interval_w)},
                             {"measured_time_s", point.measured_time_s},
                             {"measured_power_w", point.measured_power_w},
                             {"outside_range", !result.outside_range.empty()}});
    }
  }
  Json json{{"time_error", time_error(results)}};
  json["workloads"] = std::move(workloads);
  json["predictions"] = std::move(predictions);
  return json;
}

std::string validation_text(const std::optional<Validation>& validation) {
  if (!validation) return "The model's error is unknown: it takes at least two workloads to measure it.\n";
  return fmt::format(
      "On workloads that it had not seen ({} in {} folds), the model's mean error was {} in time and {} in power.\n"
      "Its 90% intervals held {} of the times and {} of the powers.\n",
      validation->workloads, validation->folds, percent_text(validation->time_error),
      percent_text(validation->power_error), percent_text(validation->time_coverage),
      percent_text(validation->power_coverage));
}

Json validation_json(const std::optional<Validation>& validation) {
  if (!validation) return {};
  return {{"workloads", validation->workloads},         {"folds", validation->folds},
          {"time_error", validation->time_error},       {"power_error", validation->power_error},
          {"time_coverage", validation->time_coverage}, {"power_coverage", validation->power_coverage}};
}

}  // namespace wattune
