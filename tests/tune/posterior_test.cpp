#include "tune/prior/posterior.hpp"

#include <gtest/gtest.h>

namespace wattune {
namespace {

const Grid kGrid{{{}, {.core = 0.8}, {.core = 0.5}}};

// A memory-bound job and a core-bound one.
const std::vector<Curve> kCurves{{{0, 0, 0}, {0, -0.2, -0.3}}, {{0, 0.22, 0.69}, {0, -0.2, -0.3}}};

double expected_log_time(const Evidence& evidence, std::size_t point, const std::vector<Curve>& curves = kCurves) {
  double mean = 0;
  for (const Outcome& outcome : Posterior(kGrid, curves, evidence).outcomes(point)) {
    mean += outcome.probability * outcome.time.mean;
  }
  return mean;
}

TEST(Posterior, WithoutEvidenceFollowsThePriorsWeights) {
  std::vector<Curve> curves = kCurves;
  curves[1].weight = 3;
  EXPECT_NEAR(expected_log_time({}, 2, curves), 0.75 * 0.69, 0.02);
}

TEST(Posterior, PassesThroughAnExactSampleThatNoCurveExplains) {
  const Posterior posterior(kGrid, kCurves, {.time = {{{1, 3.0}}}});
  for (const Outcome& outcome : posterior.outcomes(1)) {
    EXPECT_NEAR(outcome.time.mean, 3.0, 1e-9);
    EXPECT_NEAR(outcome.time.deviation, 0, 1e-7);
  }
  EXPECT_NEAR(expected_log_time({.time = {{{1, 3.0}}}}, 1), 3.0, 1e-9);
}

TEST(Posterior, OneSampleSelectsTheCurveAtOtherPoints) {
  EXPECT_NEAR(expected_log_time({.time = {{{1, 0.22}}}}, 2), 0.69, 0.02);
  EXPECT_NEAR(expected_log_time({.time = {{{1, 0.0}}}}, 2), 0, 0.02);
}

TEST(Posterior, ANoisySampleIsOnlyPartlyBelieved) {
  EXPECT_LT(expected_log_time({.time = {{{1, 0.04, 0.03 * 0.03}}}}, 1), 0.025);
}

TEST(Posterior, AStoppedRunRulesOutFasterCurves) {
  EXPECT_NEAR(expected_log_time({.time_at_least = {{2, 0.4}}}, 1), 0.22, 0.01);
}

}  // namespace
}  // namespace wattune
