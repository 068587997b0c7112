#include "control/clock_delay.hpp"

#include <algorithm>

#include "control/limits.hpp"

namespace wattune {

void ClockDelay::was_set(std::optional<unsigned> ceiling_mhz, double t_s) {
  ceiling_mhz_ = ceiling_mhz;
  set_s_ = t_s;
  was_above_ = false;
}

bool ClockDelay::is_timing(double now_s) const { return ceiling_mhz_ && now_s < set_s_ + kLongestArrivalS; }

void ClockDelay::see(const ClockSample& sample) {
  if (!is_timing(sample.t_s)) return;
  if (sample.mhz > ceiling_mhz_.value() + kClockToleranceMhz) {
    was_above_ = true;
  } else if (was_above_ || sample.working) {
    // A card at rest shows neither the old ceiling nor the new one, so there the timing goes on.
    if (was_above_) longest_s_ = std::max(longest_s_, sample.t_s - set_s_);
    ceiling_mhz_.reset();
  }
}

}  // namespace wattune
