// The quick part of benchmarks/promise.cpp.
#include <gtest/gtest.h>

#include "campaign.hpp"

namespace wattune::campaign {
namespace {

TEST(Promise, HoldsForEveryDriverAndEveryKindOfNoise) {
  for (const std::string_view driver : kDriverNames.names) {
    Score all;
    for (const std::string_view noise : kNoiseNames.names) {
      const Score score = run_campaign(simulated_jobs(), kDriverNames.parse(driver), kNoiseNames.parse(noise), 15);
      EXPECT_EQ(score.aborted, 0) << driver << ", " << noise;
      EXPECT_GT(score.saved, 0.15 * score.possible) << driver << ", " << noise;
      for (const auto figure : {&Score::over, &Score::intervals, &Score::slowdowns_covered, &Score::savings_covered})
        all.*figure += score.*figure;
    }
    EXPECT_LE(all.over, 1) << driver;
    EXPECT_GE(all.coverage(), 0.93) << driver;
  }
}

}  // namespace
}  // namespace wattune::campaign
