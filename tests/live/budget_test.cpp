// The power budget, through the real classes in simulated time.
#include <gtest/gtest.h>

#include "budget_score.hpp"

namespace wattune {
namespace {

Scene steady_command(const char* work, double seconds, double start_s = 0, std::size_t gpus = 1) {
  const CardModel card = CardModel::ampere(1500);
  return {card,
          {{.phases = {{std::make_shared<const WorkCurve>(WorkCurve::simulated(work)), 60, 0.5}},
            .seconds = seconds,
            .shares = std::vector<double>(gpus, 1),
            .print_every = 1,
            .start_s = start_s}}};
}

TEST(PowerBudget, OnNodesOfRandomShapeItIsNeverPassedAndBeatsEqualShares) {
  BudgetScore score;
  for (std::uint64_t seed = 0; seed < 60; ++seed) score.add(drawn_node(seed));
  EXPECT_EQ(score.excess_w, 0);
  EXPECT_GT(score.gap_closed(), 0.63);
  EXPECT_GE(score.true_slowdowns, 0.9 * score.jobs);
}

TEST(PowerBudget, SteadyJobsEndCloseToTheBestSplitAndKnowWhatItCost) {
  const NodeScene scene{
      {steady_command("gemm", 1200), steady_command("stencil", 1200), steady_command("training", 1200)}, {{0, 750}}};
  const NodeResult result = play_node(scene);
  EXPECT_LE(result.slowdown(), play_node(scene, Sharer::oracle).slowdown() + 0.02);
  for (const SceneResult& job : result.commands)
    EXPECT_TRUE(is_within(job.record.budget.slowdown, job.slowdown, kPrintedShare));
}

TEST(PowerBudget, AnIdleGpuLendsItsShareAndHasItBackWithinASecond) {
  play_node({{steady_command("gemm", 100), steady_command("gemm", 20, 60)}, {{0, 420}}}, Sharer::wattune,
            [](double t_s, const PowerBudget& budget, auto /*gpus*/) {
              const double share_w = budget.rations()[1].share_w;
              EXPECT_TRUE(t_s < 10 || t_s > 60 || share_w == CardModel::ampere().lowest_limit_w()) << t_s;
              EXPECT_TRUE(t_s < 61 || t_s > 63 || share_w >= 205) << t_s;
            });
}

TEST(PowerBudget, TheWeakCardOfAJobGetsMore) {
  play_node({{steady_command("gemm", 120, 0, 2)}, {{0, 480}}, {1.2}}, Sharer::wattune,
            [](double t_s, const PowerBudget& budget, auto /*gpus*/) {
              const double ratio = budget.rations()[0].share_w / budget.rations()[1].share_w;
              EXPECT_TRUE(t_s < 60 || t_s > 100 || std::abs(ratio - 1.2) < 0.05) << t_s << " " << ratio;
            });
}

TEST(PowerBudget, WhileItDoesNotBindJobsAreTunedAsUsual) {
  const Scene alone = steady_command("stencil", 600);
  const SceneResult job = play_node({{alone, steady_command("gemm", 600)}, {{0, 800}}}).commands.front();
  EXPECT_LE(job.slowdown, 0.05);
  EXPECT_NEAR(job.saving(), play(alone).saving(), 0.01);
}

TEST(PowerBudget, AJobNeedNotRepayWhatTheBudgetHasCost) {
  double lowered_s = 0;
  play_node({{steady_command("training", 600)}, {{0, 150}, {300, 480}}}, Sharer::wattune,
            [&](double t_s, const PowerBudget& /*budget*/, auto gpus) {
              if (t_s > 360 && gpus[0].signals.state.core_mhz < 1450) lowered_s += kTickS;
            });
  EXPECT_GT(lowered_s, 200);
}

TEST(PowerBudget, BelowTheLowestLimitsClocksHoldTheMeasuredPower) {
  const NodeResult result = play_node({{steady_command("gemm", 200), steady_command("stencil", 100, 100)}, {{0, 260}}});
  EXPECT_LE(result.overdrawn_s, 0.02 * result.seconds);
  for (const SceneResult& job : result.commands) EXPECT_TRUE(job.has_true_slowdown());
}

}  // namespace
}  // namespace wattune
