#include "team.hpp"

#include <gtest/gtest.h>

#include "base/log.hpp"

namespace wattune {
namespace {

class Team : public testing::Test {
 protected:
  void SetUp() override {
    set_message_sink([this](bool /*is_warning*/, const std::string& text) { said += text; });
  }
  void TearDown() override { set_message_sink({}); }

  static JobPlan plan_of(const char* work, std::vector<double> shares) {
    return SimulatedTeam::plan_of(WorkCurve::simulated(work), std::move(shares));
  }
  static bool is_as_found(SimulatedTeam& team) {
    return std::ranges::all_of(team.worker.gpus(), [](const SimulatedGpu& gpu) { return gpu.ceiling_mhz() == 1500; });
  }

  const std::vector<double> even{1, 1, 1, 1}, uneven{0.75, 1, 0.85, 0.7};
  std::string said;
};

TEST_F(Team, AllMachinesChangeTogetherAndReportTheSame) {
  for (const double latency_s : {0.01, 0.7}) {
    SimulatedTeam team(plan_of("training", even), 2, 0);
    team.latency_s = latency_s;
    while (team.steps < 3000) {
      team.run(kTickS);
      ASSERT_EQ(team.mhz_of(0), team.mhz_of(3));
    }
    const JobTruth& truth = team.worker.truth();
    EXPECT_GT(truth.saving(), 0.7 * team.worker.possible_saving(0.05)) << latency_s;
    EXPECT_LE(truth.slowdown(), 0.05) << latency_s;
    const LoopProgress last_ranks = team.ranks[3].driver->progress();
    EXPECT_NEAR(last_ranks.energy_saving, truth.saving(), 0.015);
    EXPECT_EQ(last_ranks.best.value().setting, team.ranks[0].driver->progress().best.value().setting);
  }
}

TEST_F(Team, RanksThatWaitGetLowerClocksAndAMovingStragglerIsFollowed) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SimulatedTeam team(plan_of("training", uneven), 2, seed);
    std::vector<double>& shares = team.worker.plan().shares;
    for (int place = 0; place < 2; ++place) {
      team.run(140);
      EXPECT_GT(team.run(140).saving(),
                (team.worker.possible_saving(0.05) + team.worker.possible_saving(0.05, true)) / 2)
          << seed << " " << place;
      EXPECT_LE(team.worker.truth().slowdown(), 0.05);
      std::swap(shares[1], shares[3]);
    }
  }
}

TEST_F(Team, WorkThatIsNotCountedIsChargedToo) {
  JobPlan plan = plan_of("stencil", even);
  plan.phases.front().seconds = 20;
  plan.phases.push_back({plan_of("gemm", even).phases.front().work, 10, 0.2, 0.01, false});
  SimulatedTeam team(plan, 2, 0);
  for (int part = 0; part < 20; ++part) {
    team.run(30);
    EXPECT_LE(team.worker.truth().slowdown(), 0.05) << part;
  }
  EXPECT_GT(team.worker.truth().saving(), 0.5 * team.worker.possible_saving(0.05));
}

TEST_F(Team, WhenOneRankCannotNoneTunes) {
  SimulatedTeam team(plan_of("training", even), 2, 0);
  team.ranks[2].has_permission = false;
  EXPECT_NEAR(team.run(40).saving(), 0, 1e-9);
  EXPECT_NE(said.find("rank 2 cannot"), std::string::npos) << said;
  for (const auto& rank : team.ranks) EXPECT_FALSE(rank.driver);
}

TEST_F(Team, WheneverARankLeavesOrFallsSilentEveryGpuGoesBack) {
  for (std::size_t moment = 0; moment < 40; ++moment) {
    SimulatedTeam team(plan_of("training", even), 2, 0);
    team.run(40 + 0.2 * static_cast<double>(moment));
    SimulatedTeam::Rank& rank = team.ranks[moment % 4];
    moment % 8 == 1 ? void(rank.steps = false) : rank.driver.reset();
    team.run(14);
    EXPECT_TRUE(is_as_found(team)) << moment;
    team.run(120);
    EXPECT_FALSE(team.ranks[(moment + 1) % 4].driver) << moment;
  }
}

TEST_F(Team, APauseRunsAtASafeClock) {
  SimulatedTeam team(plan_of("stencil", even), 2, 0);
  team.run(120);
  while (team.mhz_of(2) > 1300) team.run(kTickS);
  for (auto& rank : team.ranks) rank.driver->pause(), rank.steps = false;
  team.run(0.2);
  EXPECT_GE(team.mhz_of(2), 1500 / 1.05);
  team.run(30);
  for (auto& rank : team.ranks) rank.driver->resume(), rank.steps = true;
  EXPECT_GT(team.run(30).saving(), 0.7 * team.worker.possible_saving(0.05));
}

TEST_F(Team, WhatIsSentDoesNotGrowWithTheRanks) {
  SimulatedTeam few(plan_of("training", even), 2, 0), many(plan_of("training", std::vector(1024, 1.0)), 8, 0);
  few.run(40);
  EXPECT_GT(many.run(40).saving(), 0.02);
  EXPECT_EQ(many.numbers_sent, few.numbers_sent);
  EXPECT_LE(many.reductions, many.steps / 3);
}

}  // namespace
}  // namespace wattune
