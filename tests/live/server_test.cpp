#include <gtest/gtest.h>

#include "serving_score.hpp"

namespace wattune {
namespace {

ServerGoal goal_of(std::initializer_list<const char*> targets) {
  ServerGoal goal{.max_slowdown = targets.size() == 0 ? std::optional(0.05) : std::nullopt};
  for (const char* text : targets) goal.targets.push_back(parse_latency_target(text));
  return goal;
}

// The lowest clock that was chosen in each second, and the reasons that were given for the default.
struct Served {
  ServingResult result;
  std::map<int, Rung> rung_at;
  std::set<std::string> reasons;

  explicit Served(const ServingScene& scene) {
    result = tune_serving(scene, [&](const LiveTuner& tuner) {
      Rung& rung = rung_at[static_cast<int>(tuner.lane_of(0).last_window().end_s)];
      rung = std::max(rung, tuner.rungs().front());
      reasons.insert(why_at_default(tuner));
    });
  }

  bool is_at_default(int from_s, int to_s) const {
    return std::all_of(rung_at.lower_bound(from_s), rung_at.lower_bound(to_s),
                       [](const auto& entry) { return entry.second == kDefaultRung; });
  }
  bool has_said(const char* part) const {
    return std::ranges::any_of(reasons, [&](const std::string& one) { return one.find(part) != std::string::npos; });
  }
};

TEST(Server, KeepsItsPromisesAtRandomShapesAndSaysTrulyWhatItSaved) {
  ServingScore score;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const ServingScene scene = drawn_serving_scene(seed);
    const ServingResult result = tune_serving(scene);
    score.add(result, scene.goal, INFINITY);
    EXPECT_TRUE(is_within(result.record.slowdown, result.record.slowdown.value().value, 0)) << seed;
  }
  EXPECT_LE(score.short_runs, 0.02 * score.runs);
  EXPECT_LE(score.worst, 0.01);
  EXPECT_EQ(score.false_verdicts, 0);
  EXPECT_GE(score.true_savings, 0.9 * score.runs);
  EXPECT_GE(score.true_slowdowns, 0.9 * score.runs);
  EXPECT_GE(score.saved, 0.1 * score.runs);
}

TEST(Server, KeepsEveryTargetInEveryPhase) {
  const ServerGoal goal = goal_of({"first-token:p90=500ms", "token:p90=75ms"});
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const ServingResult result = tune_serving({ServingPlan::simulated({1, 4, 1}, 100, seed), goal});
    EXPECT_LE(shortfall(result.truth, result.at_default, goal, 100), 0) << seed;
    EXPECT_GT(result.saving(), 0.2) << seed;
  }
}

TEST(Server, KnowsItsSavingUnderTargets) {
  const ServerGoal goal = goal_of({"first-token:p90=500ms", "token:p90=75ms"});
  ServingScore score;
  for (std::uint64_t seed = 0; seed < 200; ++seed)
    score.add(tune_serving({ServingPlan::simulated({1, 4, 1}, 100, seed), goal}), goal, INFINITY);
  EXPECT_GE(score.true_savings, 0.95 * score.runs);
  EXPECT_EQ(score.short_runs, 0);
}

TEST(Server, KnowsItsSavingThoughAPromptsPowerFallsFurtherThanATokens) {
  const ServerGoal goal = goal_of({"first-token:p90=750ms", "token:p90=75ms"});
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const ServingResult result = tune_serving({ServingPlan::simulated({1, 4, 2}, 200, seed), goal});
    EXPECT_NEAR(result.record.saved_j.value().value / result.at_default.joules, result.saving(), 0.02) << seed;
  }
}

TEST(Server, WithClientsThatWaitAllTheLostTimeCountsAgainstTheSaving) {
  double told_j = 0, saved_j = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    ServingPlan plan = ServingPlan::simulated({2}, 300, seed);
    plan.clients = 4;
    const ServingResult result = tune_serving({plan, goal_of({"token:p90=250ms"})});
    told_j += result.record.saved_j.value().value;
    saved_j += result.at_default.joules - result.truth.joules;
  }
  EXPECT_NEAR(told_j / saved_j, 1, 0.1);
}

TEST(Server, WithNoTargetEveryMeanLatencyKeepsTheLimit) {
  const ServingResult result = tune_serving({ServingPlan::simulated({2, 5, 3}, 600, 1), goal_of({})});
  EXPECT_LE(result.slowdown(), 0.05);
  EXPECT_GT(result.saving(), 0.04);
  EXPECT_TRUE(result.has_true_slowdown());
}

TEST(Server, ACardThatSleepsByItselfMeetsNewRequestsAtTheDefault) {
  ServingScene scene{ServingPlan::simulated({0.2}, 600, 0), goal_of({})};
  scene.plan.card.sleeps_when_idle = true;
  const ServingResult result = tune_serving(scene, [](const LiveTuner& tuner) {
    EXPECT_TRUE(!tuner.server()->is_asleep() || tuner.rungs().front() == kDefaultRung);
  });
  EXPECT_LE(result.slowdown(), 0.05);
  EXPECT_GT(result.saving(), 0.04);
}

TEST(Server, InAClosedLoopTheClockStopsWhereEachTokenCostsLeast) {
  ServingScene scene{ServingPlan::simulated({4}, 600, 0), goal_of({"token:p90=5s"})};
  scene.plan.clients = 16;
  double least_j = INFINITY;
  for (int mhz = 300; mhz <= 1500; mhz += 60) least_j = std::min(least_j, serve_at(scene.plan, mhz).joules);
  const ServingResult result = tune_serving(scene);
  EXPECT_GT(result.saving(), 0.85 * (1 - least_j / result.at_default.joules));
  EXPECT_TRUE(result.has_true_saving());
}

TEST(Server, OneThatOnlyEmbedsIsTunedToo) {
  ServingScene scene{ServingPlan::simulated({3}, 600, 0), goal_of({"request:p90=500ms"})};
  for (ServingPlan::Request& request : scene.plan.requests) request.reply = 0;
  const ServingResult result = tune_serving(scene);
  EXPECT_GT(result.saving(), 0.1);
  EXPECT_EQ(result.record.latencies.at(0).met, true);
}

TEST(Server, StaysAtTheDefaultAndSaysWhyWhereATargetIsMissedOrCannotBeSeen) {
  for (const auto& [target, why] : {std::pair{"token:p99=25ms", "even the default misses token:p99"},
                                    {"token:p99=49ms", "nearest edge below"},
                                    {"token:p90=5ms", "no histogram bucket"}}) {
    const Served served({ServingPlan::simulated({3}, 100, 0), goal_of({target})});
    EXPECT_TRUE(served.is_at_default(5, 100)) << target;
    EXPECT_TRUE(served.has_said(why)) << target;
  }
}

TEST(Server, IsAtTheDefaultWhileItsPageIsGoneAndAnswersForThoseRequestsToo) {
  for (const bool restarts : {false, true}) {
    const Served served({.plan = ServingPlan::simulated({2}, 150, 0),
                         .goal = goal_of({"token:p90=250ms"}),
                         .gap = {50, 90},
                         .restarts_after_gap = restarts});
    EXPECT_TRUE(!served.is_at_default(45, 50) && served.is_at_default(51, 90) && !served.is_at_default(90, 150));
    EXPECT_EQ(served.result.record.latencies.at(0).met, restarts ? std::nullopt : std::optional(true));
  }
}

TEST(Server, APageOfUnknownOwnerCountsOnlyIfItFollowsTheGpu) {
  ServingScene scene{
      .plan = ServingPlan::simulated({3}, 600, 0), .goal = goal_of({"token:p90=250ms"}), .is_behind_a_proxy = true};
  EXPECT_GT(tune_serving(scene).saving(), 0.2);
  scene.neighbour = ServingPlan::simulated({3}, 600, 1);
  const Served wrong(scene);
  EXPECT_LE(wrong.result.slowdown(), 0.02);
  EXPECT_TRUE(wrong.has_said("another server's"));
  EXPECT_EQ(wrong.result.record.latencies.at(0).met, std::nullopt);
}

class LowestServerClock : public Policy {
 public:
  explicit LowestServerClock(const Card& card) : half_(card.ladder.nearest(card.ladder.mhz(kDefaultRung) / 2)) {}

  Proposal propose(const Situation& /*situation*/) override { return {{{half_}}, 0.25}; }

 private:
  Rung half_;
};

TEST(Server, TheAccountHoldsARecklessPolicyToTheLimitAndTheTargets) {
  for (const ServerGoal& goal : {goal_of({}), goal_of({"token:p90=75ms"})}) {
    const ServingResult result = tune_serving({ServingPlan::simulated({3}, 600, 0), goal}, {}, [](const Card& card) {
      return std::make_unique<LowestServerClock>(card);
    });
    // A burst of requests that meets half the clock is paid for only afterwards.
    EXPECT_LE(shortfall(result.truth, result.at_default, goal, INFINITY), 0.005);
  }
}

TEST(LatencyBudget, LatenciesOfExactlyZeroProveNothing) {
  LatencyBudget budget(parse_latency_target("token:p90=1s"));
  budget.add({{.latencies = {{LatencyKind::token, {100, 0, {{1, 100}}}}}}, 1});
  EXPECT_TRUE(budget.is_overdrawn());
  EXPECT_EQ(budget.result(0).met, std::nullopt);
}

TEST(LatencyBudget, ATargetBetweenTwoEdgesIsMissedOnlyIfTheUpperOneIs) {
  for (const auto& [within_upper, met] : {std::pair{95.0, std::optional<bool>()}, {85.0, false}}) {
    LatencyBudget budget(parse_latency_target("token:p90=75ms"));
    budget.add({{.latencies = {{LatencyKind::token, {100, 6, {{0.05, 50}, {0.1, within_upper}}}}}}, 1});
    EXPECT_EQ(budget.result(0).met, met);
  }
}

TEST(LatencyBudget, MissesThatALowerClockHasCausedAreRepaidThoughTheyEndAtTheDefault) {
  const auto is_overdrawn_after = [](double met_fall) {
    LatencyBudget budget(parse_latency_target("request:p90=5s"));
    budget.add({{.latencies = {{LatencyKind::request, {30, 180, {{5, 0}}}}}}, 10, 0, met_fall});
    budget.add({{.latencies = {{LatencyKind::request, {100, 400, {{5, 100}}}}}}, 10});
    return budget.is_overdrawn();
  };
  EXPECT_FALSE(is_overdrawn_after(0));
  EXPECT_TRUE(is_overdrawn_after(0.3));
}

TEST(Server, TheWorstEngineDecidesATarget) {
  const Card card = CardModel{}.card();
  LiveTuner tuner(card, {}, 0);
  tuner.judge_as_server(goal_of({"token:p90=50ms"}));
  const auto engine = [](double count, double within) {
    return EngineReading{.latencies = {{LatencyKind::token, {count, count / 25, {{0.05, within}}}}}};
  };
  const ServerReading page{"vLLM", {{"engine=0", engine(1000, 1000)}, {"engine=1", engine(100, 75)}}};
  tuner.tick({.t_s = 1, .gpus = {{.working = 1}}, .page = PageNews{page, "", {0}, true}});
  const LatencyResult result = tuner.achieved().latencies.at(0);
  EXPECT_EQ(std::tuple(result.met, result.share_within, result.engine), std::tuple(false, 0.75, "engine=1"));
}

}  // namespace
}  // namespace wattune
