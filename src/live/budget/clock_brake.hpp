#pragma once

#include <cmath>

namespace wattune {

// Holds the measured power of some GPUs to a budget that lies below their lowest power limits. It gives one ceiling for
// all their clocks, as a share of the way from the lowest to the top.
class ClockBrake {
 public:
  // For when the power may be about to rise by any amount.
  void apply_fully(double now_s);
  void see(double now_s, double power_w, double budget_w, bool holds_work_down);

  double level() const { return level_; }
  // What has been drawn for some time at the lowest clocks, if that is more than the budget. Otherwise 0.
  double unavoidable_w() const { return unavoidable_w_; }

 private:
  double level_ = 0, moved_at_s_ = -INFINITY, unavoidable_w_ = 0;
};

}  // namespace wattune
