#include "search/pace_watch.hpp"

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

}  // namespace wattune
