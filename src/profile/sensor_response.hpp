#pragma once

#include <array>
#include <functional>
#include <span>

#include "profile/run_layout.hpp"

namespace wattune {

// The times of marks and the delay of the sensor are uncertain by about this much.
constexpr double kTimingDoubtS = 0.0025;

// What an update shows: the mean over a window, or else an exponential lag, as of a little earlier.
struct SensorResponse {
  double window_s = 0, lag_s = 0, delay_s = 0;
};

// The levels of power to solve for, in order: the run's bins, the steps of the tail after it, idle, and one level
// for all the runs set aside.
struct PowerLevels {
  static constexpr std::array kTailEndsS{0.015, 0.045, 0.135, 0.4, 1.2};
  int bins = 1;

  int idle() const { return bins + static_cast<int>(kTailEndsS.size()); }
  int set_aside() const { return idle() + 1; }
  int count() const { return idle() + 2; }
};

// Calls back, in order, with each update's power and every level's share in it. The shares add up to 1.
void for_each_update(std::span<const PowerSample> updates, const RunLayout& layout, PowerLevels levels,
                     SensorResponse response, const std::function<void(double, std::span<const double>)>& use);

}  // namespace wattune
