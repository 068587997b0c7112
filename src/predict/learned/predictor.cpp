#include "predict/learned/predictor.hpp"

#include <algorithm>
#include <cmath>

namespace wattune::learned {
namespace {

// In a model of version 1, which has trees.
constexpr double kShareOfTrees = 0.15;

// A job that slows down does less work in a second, so its time helps to tell its power.
std::vector<float> tree_row(const Features& features, RelativeKnobs knobs, double log_time) {
  std::vector<float> row(features.begin(), features.end());
  for (const double value : {knobs.core, knobs.memory, knobs.limit, log_time}) row.push_back(static_cast<float>(value));
  return row;
}

double scaled(double value, double log_ratio) {
  return value * std::exp(std::clamp(log_ratio, -kLargestLogRatio, kLargestLogRatio));
}

Interval around(double value, double half_width) { return {scaled(value, -half_width), scaled(value, half_width)}; }

}  // namespace

Predictor Predictor::fit(std::span<const Recording* const> recordings, const TimeRatio& analytical) {
  Predictor result{make_training_set(recordings, analytical)};
  const auto answered = [](const Example& example) { return example.profile.has_analytical; };
  result.uses_analytical = 2 * std::ranges::count_if(result.set.examples, answered) > std::ssize(recordings);
  result.time = Blend::fit(result.time_panel(), result.set);
  result.power = Blend::fit(Panel::power, result.set);
  return result;
}

std::size_t Predictor::tree_features() const { return tree_row(Features(set.inputs.size()), {}, 0).size(); }

Forecast Predictor::predict(const Measurement& at_default, const TimeRatio& analytical) const {
  const Profile profile = set.profile_of(at_default, uses_analytical ? analytical : TimeRatio());
  const LogRatios log_time = time.predict(time_panel(), set, profile);
  const LogRatios log_power = power.predict(Panel::power, set, profile);

  Forecast forecast;
  for (std::size_t i = 0; i < set.settings.size(); ++i) {
    double time_s = *at_default.time_s, power_w = *at_default.power_w, time_width = 0, power_width = 0;
    if (set.settings[i] != set.default_setting) {
      double log_ratio = log_power[i];
      if (!power_trees.trees.empty()) {
        const double by_trees = power_trees.predict(tree_row(profile.features, set.knobs(i), log_time[i]));
        log_ratio = std::lerp(log_ratio, by_trees, kShareOfTrees);
      }
      time_s = scaled(time_s, log_time[i]);
      power_w = scaled(power_w, log_ratio);
      time_width = time.half_widths[i];
      power_width = power.half_widths[i];
    }
    forecast.points.push_back(
        {set.settings[i], time_s, power_w, around(time_s, time_width), around(power_w, power_width)});
  }
  for (const Input& input : set.inputs) {
    const auto value = input.value(at_default);
    if (value && input.far_from_range(*value)) forecast.outside_range.push_back(input.name());
  }
  if (uses_analytical && !profile.has_analytical) forecast.outside_range.push_back("the analytical model's counters");
  return forecast;
}

}  // namespace wattune::learned
