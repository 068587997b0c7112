#include "tune/prior/physical_prior.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

double fraction() { return *rc::gen::inRange(5, 101) / 100.0; }

TEST(PhysicalPrior, LoweringKnobsNeverSavesTimeOrCostsPower) {
  rc::detail::TestParams seeded;
  seeded.seed = 1;
  const auto property = [](std::uint64_t seed) {
    const Grid grid{{{}, {fraction(), fraction(), 2 * fraction()}}};
    for (const Curve& curve : draw_physical_curves(grid, 0, 20, seed)) {
      RC_ASSERT(curve.log_time[0] == 0 && curve.log_power[0] == 0);
      RC_ASSERT(std::isfinite(curve.log_time[1]) && curve.log_time[1] >= -1e-6);
      RC_ASSERT(std::isfinite(curve.log_power[1]) && curve.log_power[1] <= 1e-6);
    }
  };
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, seeded);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << result;
}

TEST(PhysicalPrior, CoversCoreBoundAndMemoryBoundJobs) {
  const auto curves = draw_physical_curves({{{}, {.core = 0.7}}}, 0, 500, 1);
  const auto slowdown = [](const Curve& curve) { return std::expm1(curve.log_time[1]); };
  EXPECT_GT(std::ranges::count_if(curves, [&](const Curve& curve) { return slowdown(curve) < 0.02; }), 25);
  EXPECT_GT(std::ranges::count_if(curves, [&](const Curve& curve) { return slowdown(curve) > 0.35; }), 25);
}

TEST(PhysicalPrior, ACapFarAboveThePowerDrawnChangesNothing) {
  for (const Curve& curve : draw_physical_curves({{{.cap = 4}, {.cap = 3}}}, 0, 100, 1)) {
    EXPECT_EQ(curve.log_time[1], 0);
    EXPECT_EQ(curve.log_power[1], 0);
  }
}

TEST(PhysicalPrior, TheHostsPowerCannotBeSaved) {
  for (const Curve& curve : draw_physical_curves({{{}, {.core = 0.3}}}, 0.9, 100, 1)) {
    EXPECT_GT(std::exp(curve.log_power[1]), 0.9);
  }
}

}  // namespace
}  // namespace wattune
