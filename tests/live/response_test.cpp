#include "live/witness/response.hpp"

#include <gtest/gtest.h>

namespace wattune {
namespace {

TEST(RateNoise, IsKnownThoughTheClockNeverStandsStill) {
  RateNoise noise;
  for (int sample = 0; sample < 5; ++sample) {
    const double fall = sample % 2 == 0 ? 0.05 : 0.1;
    noise.see(-fall, 1, fall);
  }
  EXPECT_TRUE(noise.is_known());
  EXPECT_LT(noise.deviation(), 0.003);
}

TEST(Response, FirstSamplesThatAgreeByChanceDoNotKeepTheirWeight) {
  const auto doubt_after = [](double first_scatter) {
    Response response({{0, 0.1}, {0, 0.05}, 0.45});
    for (int index = 0; index < 30; ++index) {
      // The default is seen only at first, so all that is known of it rests on those samples.
      const Rung rung = index < 4 ? kDefaultRung : 1;
      const double scatter = (index < 8 ? first_scatter : 0.1) * (index % 2 == 0 ? 1 : -1);
      for (const RateSample& sample : response.admit({1.0 * index, index + 1.0, 1 + scatter, 1, {{rung, 1}}}))
        response.learn(sample);
    }
    const Stay second{1, 1};
    return response.total({&second, 1}).deviation;
  };
  EXPECT_GT(doubt_after(0.02), 0.7 * doubt_after(0.1));
}

}  // namespace
}  // namespace wattune
