#include "predict/learned/learned_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "predict/learned/predictor.hpp"

namespace wattune {
namespace {

using learned::has_time_and_power;
using learned::Predictor;
using Recordings = std::vector<const Recording*>;

constexpr std::size_t kValidationFolds = 8;
constexpr std::size_t kMostLeftOutSingly = 32;
constexpr std::size_t kForecastFolds = 10;

Recordings learnable(const std::vector<Recording>& recordings) {
  Recordings chosen;
  for (const Recording& recording : recordings) {
    if (!learned::can_learn_from(recording)) continue;
    chosen.push_back(&recording);
    const Recording& first = *chosen.front();
    if (recording.device != first.device) {
      throw bad_input("a model is for one GPU, but the sweeps are of {} and {}", first.device, recording.device);
    }
    if (recording.default_setting != first.default_setting) {
      throw bad_input("{} and {} have different default settings", first.workload, recording.workload);
    }
  }
  if (chosen.empty()) {
    throw bad_input(
        "nothing to learn from: no workload has a time and a power both at the default and at another setting");
  }
  return chosen;
}

// The folds are dealt out in turn. There are at least two workloads and two folds.
std::vector<Forecast> forecast_by_folds(const Recordings& recordings, std::size_t folds, const TimeRatio& analytical) {
  std::vector<Forecast> forecasts(recordings.size());
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Recordings others;
    for (std::size_t i = 0; i < recordings.size(); ++i) {
      if (i % folds != fold) others.push_back(recordings[i]);
    }
    const Predictor predictor = Predictor::fit(others, analytical);
    for (std::size_t i = fold; i < recordings.size(); i += folds) {
      forecasts[i] = predictor.predict(recordings[i]->at_default(), analytical);
    }
  }
  return forecasts;
}

// Each fold's model sets its intervals from its own workloads, so the coverage is that of unseen ones.
std::optional<Validation> validate(const Recordings& recordings, const TimeRatio& analytical) {
  if (recordings.size() < 2) return std::nullopt;
  Validation result{recordings.size(), std::min(recordings.size(), kValidationFolds)};
  const std::vector<Forecast> forecasts = forecast_by_folds(recordings, result.folds, analytical);
  const auto holds = [](Interval interval, double value) { return interval.low <= value && value <= interval.high; };
  double rows = 0;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    for (const LearnedPrediction& point : forecasts[i].points) {
      const auto found = recordings[i]->rows.find(point.setting);
      if (found == recordings[i]->rows.end() || point.setting == recordings[i]->default_setting) continue;
      const Measurement& row = found->second;
      if (!has_time_and_power(row)) continue;
      rows += 1;
      result.time_error += std::abs(point.time_s / *row.time_s - 1);
      result.power_error += std::abs(point.power_w / *row.power_w - 1);
      result.time_coverage += holds(point.time_interval_s, *row.time_s);
      result.power_coverage += holds(point.power_interval_w, *row.power_w);
    }
  }
  if (rows == 0) return std::nullopt;
  for (double* sum : {&result.time_error, &result.power_error, &result.time_coverage, &result.power_coverage})
    *sum /= rows;
  return result;
}

}  // namespace

LearnedModel LearnedModel::fit(const std::vector<Recording>& recordings, const TimeRatio& analytical) {
  const Recordings chosen = learnable(recordings);
  return LearnedModel(std::make_shared<Parts>(Parts{Predictor::fit(chosen, analytical), validate(chosen, analytical)}));
}

Forecast LearnedModel::predict(const Measurement& at_default, const TimeRatio& analytical) const {
  if (!has_time_and_power(at_default)) {
    throw bad_input("{} needs a time_s and a power_w above 0 at the default setting", at_default.workload);
  }
  const auto missing = learned::missing_counters(parts_->predictor.set.inputs, at_default);
  if (!missing.empty()) {
    throw bad_input("the profile of {} lacks {}, which the model needs", at_default.workload, fmt::join(missing, ", "));
  }
  return parts_->predictor.predict(at_default, analytical);
}

const Setting& LearnedModel::default_setting() const { return parts_->predictor.set.default_setting; }

const std::optional<Validation>& LearnedModel::validation() const { return parts_->validation; }

bool LearnedModel::uses_analytical() const { return parts_->predictor.uses_analytical; }

std::vector<std::string> LearnedModel::inputs() const {
  std::vector<std::string> names;
  for (const learned::Input& input : parts_->predictor.set.inputs) {
    names.insert(names.end(), input.counters.begin(), input.counters.end());
  }
  return names;
}

std::vector<Forecast> held_out_forecasts(const std::vector<Recording>& recordings, const TimeRatio& analytical) {
  const Recordings chosen = learnable(recordings);
  if (chosen.size() < 2) {
    throw bad_input("{} is the only workload with a sweep, so there is no other to predict it from",
                    chosen[0]->workload);
  }
  const std::size_t folds = chosen.size() <= kMostLeftOutSingly ? chosen.size() : kForecastFolds;
  std::vector<Forecast> found = forecast_by_folds(chosen, folds, analytical), forecasts(recordings.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) forecasts[chosen[i] - recordings.data()] = std::move(found[i]);
  return forecasts;
}

}  // namespace wattune
