#include "live/gpu_sense.hpp"

#include <gtest/gtest.h>

#include "sim/simulated_gpu.hpp"

namespace wattune {
namespace {

class ClockDelay : public testing::Test {
 protected:
  Rung rung_seen(double t_s, unsigned mhz, std::vector<std::string> reasons = {}) {
    GpuSignals signals{{.utilization = 1, .core_mhz = mhz}};
    signals.state.throttle_reasons = std::move(reasons);
    return sense_.glimpse(signals, card_, t_s).rung;
  }

  Card card_ = CardModel::hopper().card();
  Rung low_ = card_.ladder.nearest(1560);
  GpuSense sense_;
};

TEST_F(ClockDelay, IsHowLongAnOlderOrderStillShows) {
  sense_.order(low_, 10);
  sense_.order(kDefaultRung, 20);
  EXPECT_EQ(rung_seen(20.25, 1560), low_);
  EXPECT_EQ(rung_seen(20.5, 1980), kDefaultRung);
  EXPECT_EQ(sense_.clock_delay_s(), 0.25);
}

TEST_F(ClockDelay, IsNotTakenFromACardThatHuntsAtItsPowerLimit) {
  sense_.order(low_, 10);
  sense_.order(kDefaultRung, 20);
  EXPECT_EQ(rung_seen(21.5, 1560, {kPowerCapReason}), low_);
  EXPECT_EQ(sense_.clock_delay_s(), 0);
}

TEST_F(ClockDelay, CountsFromTheLastTimeThatTheClockWasOrdered) {
  sense_.order(low_, 10);
  sense_.order(kDefaultRung, 20);
  sense_.order(low_, 20.5);
  sense_.order(kDefaultRung, 21);
  EXPECT_EQ(rung_seen(21.25, 1560), low_);
  EXPECT_EQ(sense_.clock_delay_s(), 0.25);
}

}  // namespace
}  // namespace wattune
