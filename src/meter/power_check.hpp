#pragma once

#include <functional>
#include <optional>

#include "device/sensors.hpp"

namespace wattune {

// Judges one GPU's power readings against what the board can draw, and against what it is doing.
class PowerCheck {
 public:
  // `limit_w` gives the power limit in force.
  PowerCheck(SensorTiming timing, double utilization_lag_s, std::function<std::optional<double>()> limit_w);

  // Takes out of the poll what cannot be true. Gives the highest such reading.
  std::optional<double> screen(PowerPoll& poll, const std::optional<GpuState>& state);

  bool is_possible(double watts) const { return watts <= most_w_; }

  // The reading has stayed the same while the GPU went between rest and hard work.
  bool is_frozen() const { return stood_through_rest_ && stood_through_work_; }
  bool has_moved_since(double t_s) const { return moved_s_ > t_s; }
  bool has_ever_moved() const { return has_moved_; }

 private:
  void refresh_limit(double t_s);
  void watch_for_freezing(const PowerPoll& poll, const std::optional<GpuState>& state);

  SensorTiming timing_;
  double utilization_lag_s_;
  std::function<std::optional<double>()> limit_w_;
  double most_w_ = 0, next_refresh_s_ = 0;

  std::optional<double> reading_w_;
  double moved_s_ = 0;
  bool has_idle_flag_ = false, has_moved_ = false;
  // Since the reading last moved.
  std::optional<double> resting_since_s_, working_since_s_;
  bool stood_through_rest_ = false, stood_through_work_ = false;
};

}  // namespace wattune
