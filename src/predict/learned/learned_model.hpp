#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/recording.hpp"

namespace wattune {

struct Interval {
  double low = 0, high = 0;
};

// The intervals are meant to hold the true value 90% of the time.
struct LearnedPrediction {
  Setting setting;
  double time_s = 0, power_w = 0;
  Interval time_interval_s, power_interval_w;
};

struct Forecast {
  std::vector<LearnedPrediction> points;   // every setting that the model was fitted on
  std::vector<std::string> outside_range;  // the inputs that lie outside the fitted range
};

// Mean relative error and measured interval coverage on workloads held out, without their default rows.
struct Validation {
  std::size_t workloads = 0, folds = 0;
  double time_error = 0, power_error = 0, time_coverage = 0, power_coverage = 0;
};

// From a workload's default row, its time at a setting relative to the default, by the analytical model.
// Nothing where counters are missing.
using TimeRatio = std::function<std::optional<double>(const Measurement& at_default, const Setting&)>;

// Predicts a workload's time and power at every setting from its one row at the default.
class LearnedModel {
 public:
  // The recordings are of one device and have their defaults. `analytical` may be empty.
  static LearnedModel fit(const std::vector<Recording>& recordings, const TimeRatio& analytical);

  // Throws bad_input naming any missing counter.
  Forecast predict(const Measurement& at_default, const TimeRatio& analytical) const;

  const Setting& default_setting() const;
  const std::optional<Validation>& validation() const;  // nothing when there were too few workloads
  std::vector<std::string> inputs() const;              // the counters that a profile must have
  bool uses_analytical() const;

  nlohmann::ordered_json to_json() const;
  static LearnedModel from_json(const nlohmann::ordered_json& json);  // throws bad_input on a damaged model

 private:
  struct Parts;
  explicit LearnedModel(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  std::shared_ptr<const Parts> parts_;
};

// For each recording, the forecast of a model that never saw it.
std::vector<Forecast> held_out_forecasts(const std::vector<Recording>& recordings, const TimeRatio& analytical);

}  // namespace wattune
