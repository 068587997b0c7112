#pragma once

#include <optional>

#include "device/sensors.hpp"

namespace wattune {

struct Energy {
  double joules;
  double error_j;
};

// The span being measured, and the power drawn just outside it.
struct Edges {
  double start_s = 0;
  double end_s = 0;
  std::optional<double> before_w;
  std::optional<double> after_w;
  bool amid_work = false;  // so the power next to the span may be anything between that and its own
};

// How far the power next to a span may be from the reading that stands for it.
inline constexpr double kOutsidePowerDoubt = 0.1;

// Energy from power readings, which show the span late and blurred. It integrates them, and subtracts what they showed
// of the time outside. Until they have shown all of the span, the rest is estimated and the error is wide.
class IntegratedEnergy {
 public:
  explicit IntegratedEnergy(SensorTiming timing) : timing_(timing) {}

  void add(const PowerPoll& poll, const Edges& edges);
  bool is_complete(const Edges& edges) const { return last_ && last_->t_s >= edges.end_s + timing_.memory_s(); }
  std::optional<Energy> result(const Edges& edges) const;

 private:
  SensorTiming timing_;
  std::optional<PowerPoll> last_;
  std::optional<double> last_poll_s_;
  std::optional<double> first_w_;  // the reading at the start
  double joules_ = 0;
  double missing_s_ = 0;  // the time within the span for which there was no reading
  double doubt_sum_j_ = 0;
  double doubt_squares_ = 0;
};

}  // namespace wattune
