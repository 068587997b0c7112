#include "live/idleness.hpp"

#include <cmath>

namespace wattune {
namespace {

// The power is read at the default for this many seconds, times the root of all the idle seconds.
constexpr double kIdleLookFactor = 0.15;

}  // namespace

bool Idleness::wants_a_look() const { return looked_s_ < kIdleLookFactor * std::sqrt(age_s_); }

bool Idleness::see(const Window& window) {
  age_s_ += seconds_in(window.idle.stays);
  if (!window.idle_power) return true;
  const RateSample& reading = *window.idle_power;
  if (reading.stays.size() == 1 && reading.stays.front().rung == kDefaultRung)
    default_w_ = reading.rate, looked_s_ += reading.seconds;
  for (const RateSample& sample : power_.admit(reading)) power_.learn(sample);
  if (!power_.has_changed()) return true;
  power_.lose_rate();
  looked_s_ = age_s_ = 0;
  return false;
}

}  // namespace wattune
