#include "rerun/simulated_runner.hpp"

#include <gtest/gtest.h>

#include "base/statistics.hpp"

namespace wattune {
namespace {

const Trial kAtDefault{SimulatedRunner::default_setting()};

double slowdown_at_1050(const char* name) {
  const SimulatedRunner gpu(simulated_job(name), 0);
  return *gpu.truth({{kCoreMhz, 1050.0}}).time_s / *gpu.truth(kAtDefault.setting).time_s - 1;
}

TEST(SimulatedRunner, OnlyTheComputeBoundJobFollowsTheClock) {
  EXPECT_LT(slowdown_at_1050("stencil"), 0.05);
  EXPECT_GT(slowdown_at_1050("gemm"), 0.35);
}

TEST(SimulatedRunner, StartsColdAndThenScattersAroundTheTruth) {
  SimulatedRunner gpu(simulated_job("training"), 1);
  const double truth = *gpu.truth(kAtDefault.setting).time_s;
  const Measurement cold = gpu.run(kAtDefault);
  EXPECT_EQ(cold.origin, Origin::simulated);
  EXPECT_GT(*cold.time_s, 1.2 * truth);
  std::vector<double> ratios(500);
  for (double& ratio : ratios) ratio = *gpu.run(kAtDefault).time_s / truth;
  EXPECT_NEAR(mean(ratios), 1, 0.002);
  EXPECT_NEAR(stddev(ratios), 0.01, 0.002);
}

TEST(SimulatedRunner, CutsALongRunShort) {
  const Measurement run = SimulatedRunner(simulated_job("gemm"), 1).run({kAtDefault.setting, 0.5});
  EXPECT_EQ(run.status, Status::cut_short);
  EXPECT_DOUBLE_EQ(*run.wall_s, 0.5);
  EXPECT_FALSE(run.time_s);
}

TEST(SimulatedRunner, RefusesUnknownJobsAndClocks) {
  EXPECT_THROW(simulated_job("fft"), Error);
  EXPECT_THROW(SimulatedRunner(simulated_job("gemm"), 1).truth({{kCoreMhz, 1600.0}}), Error);
}

}  // namespace
}  // namespace wattune
