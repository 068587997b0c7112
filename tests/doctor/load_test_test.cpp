#include "doctor/load_test.hpp"

#include <gtest/gtest.h>

#include "device/simulated_device.hpp"

namespace wattune {
namespace {

TEST(LoadTest, FindsWhatTheCardReallyDoesInUnderAMinute) {
  for (const double loss_s : {0.0, 0.01}) {
    SimulatedClock clock;
    const auto card = std::make_shared<SimulatedDevice>(clock);
    card->read_loss_s = loss_s;
    card->utilization_period_s = 1;
    card->boost_mhz = 1800;
    card->true_counter_period_s = 0.05;
    const double start_s = clock.now_s();
    const LoadTest test = test_with_load(
        card->gpu(), [&](bool on) { card->draw(on ? 400 : SimulatedDevice::kIdleW); }, clock);

    EXPECT_LT(clock.now_s() - start_s, 30);
    EXPECT_EQ(card->writes, 0);
    EXPECT_EQ(test.at_rest.core_mhz, 210);
    EXPECT_EQ(test.under_load.core_mhz, 1800);
    EXPECT_NEAR(test.power_period_s.value_or(0), 0.1, 0.002);
    EXPECT_NEAR(test.counter_period_s.value_or(0), 0.05, 0.002);
    EXPECT_NEAR(test.utilization_lag_s.value_or(0), 1.1, 0.45);
    ASSERT_EQ(test.agreements.size(), 3);
    for (const auto& [rate, ratio] : test.agreements) EXPECT_NEAR(ratio.value_or(0), 1 - rate * loss_s, 0.02);
  }
}

}  // namespace
}  // namespace wattune
