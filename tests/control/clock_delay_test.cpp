#include "control/clock_delay.hpp"

#include <gtest/gtest.h>

namespace wattune {
namespace {

TEST(TimingACard, APauseBeforeTheNewClockArrivesDoesNotEndTheTiming) {
  ClockDelay delay;
  delay.was_set(900, 0);
  delay.see({.t_s = 0.02, .mhz = 1200, .working = true});
  delay.see({.t_s = 0.04, .mhz = 210, .resting = true});
  delay.see({.t_s = 0.46, .mhz = 1200, .working = true});
  delay.see({.t_s = 0.48, .mhz = 900, .working = true});
  EXPECT_EQ(delay.longest_s(), 0.48);
  EXPECT_FALSE(delay.is_timing(0.5));
}

}  // namespace
}  // namespace wattune
