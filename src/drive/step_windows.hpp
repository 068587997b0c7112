#pragma once

#include <functional>
#include <optional>

#include "meter/meter.hpp"

namespace wattune {

// Groups a loop's steps into windows that the sensor can resolve, without ever waiting for it.
class StepWindows {
 public:
  StepWindows(const std::vector<Gpu>& gpus, std::function<void()> sync);

  // The next window starts only once the sensor has forgotten what went before this call.
  void lead_in();

  // Now and then gives the mean time and energy of one step. Until then the setting must stay as it is.
  std::optional<Measurement> step();

  double shortest_window_s() const { return shortest_s_; }
  double take_mean_power_w() { return meter_.take_mean_power_w(); }

 private:
  enum class Stage { leading_in, open, settling };

  void open();
  bool held_a_pause(double length_s) const;

  Meter meter_;
  std::function<void()> sync_;
  double shortest_s_ = 0, clock_delay_s_ = 0;
  Stage stage_ = Stage::leading_in;
  double stage_start_s_ = 0, last_step_s_ = 0;
  SpanId span_ = 0;
  std::vector<double> steps_s_;
  int spoiled_in_a_row_ = 0;
};

}  // namespace wattune
