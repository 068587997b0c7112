#pragma once

namespace wattune {

// How a power sensor blurs time.
struct SensorTiming {
  double period_s = 0.1;  // between updates
  double window_s = 0.1;  // an update is the mean over this much time before it
  double lag_s = 0;       // the time constant of a sensor that follows exponentially instead

  // After this long, no reading shows what went before.
  double memory_s() const { return period_s + window_s + 5 * lag_s; }

  // The mean age of the power that a reading shows.
  double delay_s() const { return period_s / 2 + window_s / 2 + lag_s; }
};

}  // namespace wattune
