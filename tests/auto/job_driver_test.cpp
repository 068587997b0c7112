#include "live/job_driver.hpp"

#include <gtest/gtest.h>

#include "live/timeline.hpp"
#include "live/witness/activity_signal.hpp"
#include "rerun/run_driver.hpp"
#include "sim/simulated_training.hpp"

namespace wattune {
namespace {

std::vector<WorkCurve> curves_named(const std::vector<const char*>& names) {
  std::vector<WorkCurve> curves;
  for (const char* name : names) curves.push_back(WorkCurve::simulated(name));
  return curves;
}

TEST(AutoJob, KeepsTheLimitOnJobsThatVaryPauseAndChange) {
  const std::vector<TrainingPlan> plans{
      {.stages = curves_named({"training"}), .jitter = 0.15, .print_every = 1},
      {.stages = curves_named({"stencil"}),
       .print_every = 1,
       .pause_every = 200,
       .evaluation = WorkCurve::simulated("gemm")},
      {.stages = curves_named({"stencil", "gemm", "training"}), .print_every = 10},
      {.stages = curves_named({"stencil", "gemm", "training"})},
      {.stages = curves_named({"training"}), .drift = -0.1, .print_every = 1},
      {.stages = curves_named({"gemm"}), .pause_every = 300, .has_dram_activity = true}};
  for (TrainingPlan plan : plans) {
    for (plan.seed = 0; plan.seed < 3; ++plan.seed) {
      const TrainingTruth truth = tune_training(plan, {}).first;
      EXPECT_LE(truth.slowdown(), 0.05) << plan.stages.size() << " stages, seed " << plan.seed;
      EXPECT_GT(truth.saving(), 0.03) << plan.stages.size() << " stages, seed " << plan.seed;
    }
  }
}

TEST(AutoJob, SavesMostOfWhatIsPossibleAndSaysTrulyHowMuch) {
  for (const char* name : {"stencil", "training", "gemm"}) {
    const TrainingPlan plan{.stages = curves_named({name}), .seconds = 600, .print_every = 1};
    const auto [truth, status] = tune_training(plan, {});
    EXPECT_GT(truth.saving(), 0.8 * plan.stages[0].possible_saving(0.05)) << name;
    EXPECT_EQ(status.progress, ProgressSource::printed);
    EXPECT_NEAR(status.saved_j.value().value / truth.default_j, truth.saving(), 0.01) << name;
    EXPECT_NEAR(status.extra_s.value().value / truth.default_s, truth.slowdown(), 0.01) << name;
  }
}

Measurement span_with(const std::vector<std::pair<double, double>>& busy_and_memory) {
  Measurement span;
  for (const auto& [busy, memory] : busy_and_memory)
    span.gpus.push_back(
        {.uuid = std::to_string(span.gpus.size()), .counters = {{"gpu_util_pct", busy}, {"mem_util_pct", memory}}});
  return span;
}

TEST(AutoJob, OneSlowGpuIsNotHiddenByTheOthers) {
  const ActivitySignal signal(span_with({{100, 80}, {100, 40}}));
  EXPECT_DOUBLE_EQ(signal.rate_in(span_with({{100, 80}, {100, 36}})), 0.9);
}

TEST(AutoJob, AGpuWithTimeToSpareShowsItsSlowdownInItsBusyTime) {
  const ActivitySignal signal(span_with({{40, 30}}));
  EXPECT_DOUBLE_EQ(signal.rate_in(span_with({{50, 30}})), 0.8);
}

// Its first span shows next to no traffic, and the sampler misses every seventh.
class StallingGpu : public SimulatedGpu {
 public:
  using SimulatedGpu::SimulatedGpu;

  std::optional<Measurement> take_span() override {
    auto span = SimulatedGpu::take_span();
    if (!span) return span;
    GpuReading& gpu = span->gpus.front();
    if (++spans_ == 1) gpu.counters["mem_util_pct"] = 3;
    if (spans_ % 7 == 0) gpu.counters.clear(), gpu.core_mhz.reset();
    return span;
  }

 private:
  int spans_ = 0;
};

TEST(AutoJob, AStalledSpanDoesNotCostASilentJobItsSignal) {
  const TrainingPlan plan{.stages = curves_named({"stencil"})};
  const std::vector<Setting> settings = plan.stages.front().settings();
  StallingGpu gpu(plan.stages.front().top_mhz(), false, 0);
  JobDriver driver(knob_tuning(TuningProblem::Kind::watched, settings, settings.front(), {}, {}), gpu,
                   SimulatedGpu::kDelays, nullptr, 0);
  const TrainingTruth truth = run_training(plan, gpu, [&] { driver.tick(gpu.glance()); }, {});
  EXPECT_EQ(driver.status().progress, ProgressSource::activity);
  EXPECT_LE(truth.slowdown(), 0.05);
  EXPECT_GT(truth.saving(), 0);
}

TEST(AutoJob, ATimelineOfAWeekStaysSmallAndKeepsItsEnergy) {
  Timeline timeline;
  for (int t_s = 0; t_s <= 604800; ++t_s) timeline.add({1.0 * t_s, true, 1 + 300.0 * t_s, 1200}, 1);
  const std::vector<TimelinePoint> points = timeline.points();
  EXPECT_LE(points.size(), Timeline::kMostPoints);
  EXPECT_GE(points.size(), Timeline::kMostPoints / 2);
  for (const TimelinePoint& point : points) EXPECT_EQ(point.power_w, 300);
}

}  // namespace
}  // namespace wattune
