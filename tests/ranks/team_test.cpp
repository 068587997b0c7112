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

  static bool is_as_found(const SimulatedTeam& team) {
    return std::ranges::all_of(team.ranks, [](const auto& rank) { return rank.mhz == 1500; });
  }

  const WorkCurve curve = WorkCurve::simulated("training");
  const std::vector<double> even{0.2, 0.2, 0.2, 0.2}, uneven{0.15, 0.2, 0.17, 0.14};
  std::string said;
};

TEST_F(Team, AllMachinesChangeAtTheSameStepAndReportTheSame) {
  for (const double latency_s : {0.01, 0.7}) {
    SimulatedTeam team(curve, even, 2, 0);
    team.latency_s = latency_s;
    team.run(30);
    double joules = 0, default_j = 0;
    for (int step = 0; step < 1500; ++step) {
      const SimulatedTeam::Totals totals = team.run(1);
      joules += totals.joules, default_j += totals.default_j;
      ASSERT_EQ(std::pair(team.ranks[0].mhz, team.ranks[0].changed_at_step),
                std::pair(team.ranks[3].mhz, team.ranks[3].changed_at_step));
    }
    EXPECT_GT(1 - joules / default_j, 0.7 * team.possible_saving(false)) << latency_s;
    const LoopProgress& last_ranks = team.ranks[3].driver->progress();
    EXPECT_NEAR(last_ranks.energy_saving, 1 - joules / default_j, 0.015);
    EXPECT_EQ(last_ranks.verdict.value().best, team.ranks[0].driver->progress().verdict.value().best);
  }
}

TEST_F(Team, RanksThatWaitGetLowerClocksAndAMovingStragglerIsFollowed) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    SimulatedTeam team(curve, uneven, 2, seed);
    double seconds = 0, default_s = 0;
    for (int place = 0; place < 2; ++place) {
      const SimulatedTeam::Totals early = team.run(700), late = team.run(700);
      EXPECT_GT(late.saving(), (team.possible_saving(false) + team.possible_saving(true)) / 2) << seed << " " << place;
      EXPECT_LE((seconds += early.seconds + late.seconds) / (default_s += early.default_s + late.default_s), 1.05);
      std::swap(team.ranks[1].work_s, team.ranks[3].work_s);
    }
  }
}

TEST_F(Team, AStragglerThatLooksAsIfItWaitedDoesNotBreakTheLimit) {
  SimulatedTeam team(WorkCurve::simulated("gemm"), {0.2, 0.19, 0.19, 0.19}, 2, 0);
  team.ranks[0].power_share = team.ranks[0].traffic_share = 0.7;
  double seconds = 0, default_s = 0;
  for (int part = 0; part < 20; ++part) {
    const SimulatedTeam::Totals totals = team.run(100);
    EXPECT_LE((seconds += totals.seconds) / (default_s += totals.default_s), 1.05) << part;
  }
  EXPECT_GT(team.run(500).saving(), 0.6 * team.possible_saving(false));
}

TEST_F(Team, WhenOneRankCannotNoneTunes) {
  SimulatedTeam team(curve, even, 2, 0);
  team.ranks[2].has_permission = false;
  EXPECT_EQ(team.run(200).saving(), 0);
  EXPECT_NE(said.find("rank 2 cannot"), std::string::npos) << said;
  for (const auto& rank : team.ranks) EXPECT_FALSE(rank.driver);
}

TEST_F(Team, WheneverARankLeavesOrFallsSilentEveryGpuGoesBack) {
  for (std::size_t steps = 200; steps < 240; ++steps) {
    SimulatedTeam team(curve, even, 2, 0);
    team.run(steps);
    SimulatedTeam::Rank& rank = team.ranks[steps % 4];
    steps % 8 == 1 ? void(rank.steps = false) : rank.driver.reset();
    team.run(70);
    EXPECT_TRUE(is_as_found(team)) << steps;
    team.run(600);
    EXPECT_FALSE(team.ranks[(steps + 1) % 4].driver) << steps;
  }
}

TEST_F(Team, APauseRunsAtASafeClockAndIsLeftOut) {
  SimulatedTeam team(WorkCurve::simulated("stencil"), even, 2, 0);
  team.run(600);
  while (team.ranks[0].mhz > 1300) team.run(1);
  const double held_mhz = team.ranks[0].mhz;
  team.pause(60, [&] { EXPECT_GE(team.ranks[2].mhz, 1500 / 1.05); });
  EXPECT_EQ(team.ranks[2].mhz, held_mhz);
  team.run(200);
  EXPECT_EQ(said.find("has changed"), std::string::npos) << said;
}

TEST_F(Team, WhatIsSentDoesNotGrowWithTheRanks) {
  SimulatedTeam few(curve, even, 2, 0), many(curve, std::vector(4096, 0.2), 8, 0);
  few.run(200);
  EXPECT_GT(many.run(200).saving(), 0.02);
  EXPECT_EQ(many.numbers_sent, few.numbers_sent);
  EXPECT_LE(many.reductions, 200 / 3);
}

}  // namespace
}  // namespace wattune
