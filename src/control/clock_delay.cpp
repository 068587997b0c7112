#include "control/clock_delay.hpp"

#include <algorithm>
#include <utility>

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
  const bool is_above = sample.mhz > ceiling_mhz_.value() + kClockToleranceMhz;
  if (std::exchange(was_above_, is_above) && !is_above) longest_s_ = std::max(longest_s_, sample.t_s - set_s_);
  // A card at rest may show neither the old ceiling nor the new one, so there the timing goes on.
  if (!is_above && sample.working) ceiling_mhz_.reset();
}

}  // namespace wattune
