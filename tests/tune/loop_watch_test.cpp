#include "tune/search/loop_watch.hpp"

#include <gtest/gtest.h>

namespace wattune {

TEST(PaceWatch, IgnoresPausesAndBriefChangesButNotLastingOnes) {
  PaceWatch watch(0.15, 0.8, 0);
  double now_s = 0;
  const auto changed_in = [&](int steps, double step_s) {
    bool changed = false;
    for (int i = 0; i < steps; ++i) changed = (watch.add_step(now_s += step_s) && watch.has_changed()) || changed;
    return changed;
  };
  for (int epoch = 0; epoch < 50; ++epoch) {
    EXPECT_FALSE(changed_in(100, 0.155) || changed_in(1, 600) || changed_in(40, 0.05));
  }
  EXPECT_TRUE(changed_in(100, 0.2));
}

TEST(PowerWatch, IgnoresWarmingUpAndPausesButNotOtherWork) {
  PowerWatch watch;
  const auto changed_in = [&](int blocks, double power_w) {
    bool changed = false;
    for (int i = 0; i < blocks; ++i) {
      watch.add_block(power_w);
      changed = watch.has_changed() || changed;
    }
    return changed;
  };
  EXPECT_FALSE(changed_in(1, 60) || changed_in(20, 200));
  for (int epoch = 0; epoch < 50; ++epoch) EXPECT_FALSE(changed_in(30, 225) || changed_in(8, 60));
  EXPECT_TRUE(changed_in(10, 140));
}

}  // namespace wattune
