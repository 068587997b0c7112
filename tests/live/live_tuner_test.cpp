#include <gtest/gtest.h>

#include "live/loop/loop_progress.hpp"
#include "live/record/timeline.hpp"
#include "live_score.hpp"

namespace wattune {
namespace {

JobPhase phase_of(const char* work, double seconds = 100, bool is_counted = true) {
  return {std::make_shared<const WorkCurve>(WorkCurve::simulated(work)), seconds, 0.2, 0.03, is_counted};
}

JobPlan job_of(std::vector<JobPhase> phases, int print_every, double seconds = 600) {
  return {.phases = std::move(phases), .seconds = seconds, .print_every = print_every};
}

JobPhase hopper_phase(const char* work, double power_factor, double seconds, double step_s, double jitter = 0.02) {
  return {std::make_shared<const WorkCurve>(WorkCurve::simulated(work).scaled(1980, power_factor)), seconds, step_s,
          jitter};
}

void expect_sound(const SceneResult& result, double least_share) {
  EXPECT_LE(result.worst_slowdown, 0.0525);
  EXPECT_LE(result.slowdown, 0.05);
  EXPECT_GE(result.saved_j, least_share * result.possible_j);
  EXPECT_TRUE(result.has_true_saving());
  EXPECT_TRUE(result.has_true_slowdown());
}

TEST(LiveTuner, KeepsTheLimitOnJobsOfRandomShapeAndSaysTrulyWhatItDid) {
  const LiveScore score = score_scenes(300, [](std::uint64_t seed) { return drawn_scene(seed); });
  EXPECT_EQ(score.over_by_a_point, 0);
  EXPECT_LE(score.over, 0.01 * score.runs);
  EXPECT_GE(score.true_savings, 0.95 * score.runs);
  EXPECT_GE(score.true_slowdowns, 0.95 * score.runs);
  EXPECT_GE(score.saved, 0.6 * score.possible);
}

class LowestClockAlways : public Policy {
 public:
  explicit LowestClockAlways(const Card& card) : lowest_(card.ladder.size() - 1) {}

  Proposal propose(const Situation& situation) override { return {{situation.lanes.size(), {lowest_}}, 1}; }

 private:
  Rung lowest_;
};

TEST(LiveTuner, NoPolicyCanBreakTheLimit) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const SceneResult result =
        play(drawn_scene(seed), {}, [](const Card& card) { return std::make_unique<LowestClockAlways>(card); });
    EXPECT_LE(result.slowdown, 0.0525) << seed;
  }
}

TEST(LiveTuner, ACounterThatIgnoresTheClockIsNeverBelieved) {
  const SceneResult beside = play({.jobs = {job_of({phase_of("training")}, 1)}, .chatter_every_s = 0.1});
  expect_sound(beside, 0.85);
  EXPECT_EQ(beside.record.progress_detail, "step N");
  expect_sound(play({.jobs = {job_of({phase_of("gemm")}, 0)}, .chatter_every_s = 0.1}), 0.5);
}

TEST(LiveTuner, TrafficThatDoesNotFollowTheSpeedIsNeverBelieved) {
  JobPhase phase = phase_of("training");
  phase.work = std::make_shared<const WorkCurve>(phase.work->with_flat_traffic());
  const SceneResult result = play({.jobs = {job_of({phase}, 0)}});
  expect_sound(result, 0.35);
  EXPECT_EQ(result.record.progress, ProgressSource::none);
}

TEST(LiveTuner, AWitnessStaysBelievedWhereTheJobLosesNothingUntilAFarLowerClock) {
  Recording rows;
  for (int mhz = 600; mhz <= 1500; mhz += 15) {
    rows.rows[{{kCoreMhz, 1.0 * mhz}}] = {.time_s = std::max(1.0, 900.0 / mhz), .power_w = 100 + mhz * mhz / 11000.0};
  }
  const JobPhase phase{std::make_shared<const WorkCurve>(rows), 100, 0.05, 0.005};
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const SceneResult result = play({.jobs = {job_of({phase}, 1, 180)}, .seed = seed});
    EXPECT_GT(result.saved_j, 0.7 * result.possible_j) << seed;
    EXPECT_LE(result.slowdown, 0.05) << seed;
  }
}

TEST(LiveTuner, IndependentJobsEachKeepTheLimitAndGetAClockOfTheirOwn) {
  const SceneResult result = play({.jobs = {job_of({phase_of("stencil")}, 1), job_of({phase_of("gemm")}, 1)}});
  expect_sound(result, 0.75);
  EXPECT_GT(result.jobs[0].saving(), 1.5 * result.jobs[1].saving());
}

TEST(WindowCutter, ACounterDoesNotAnswerADipWhileAnotherLaneIsSlowedToo) {
  const Card card = CardModel::ampere().card();
  const Rung half = card.ladder.nearest(705);
  for (const bool other_dips : {false, true}) {
    WindowCutter cutter(card, {0}, 0);
    for (int tick = 1; tick <= 60; ++tick) {
      const Rung own = tick > 30 && tick <= 40 ? half : kDefaultRung,
                 other = other_dips && tick > 10 && tick <= 20 ? half : kDefaultRung;
      if (tick == 31) cutter.expect({0, half}, 40 * kTickS);
      Glance glance{tick * kTickS, {{own, own, 1}, {other, other, 1}}};
      if (tick == 1 || tick == 60) glance.marks = {{{Source::Kind::counter, 1}, tick * kTickS, 10}};
      cutter.add(glance);
    }
    EXPECT_EQ(cutter.cut().rates.size(), other_dips ? 0 : 1);
  }
}

TEST(LiveTuner, WorkBetweenTheStepsIsChargedToo) {
  const JobPlan job = job_of({phase_of("stencil", 20), phase_of("gemm", 10, false)}, 0);
  expect_sound(play({.jobs = {job}, .steps = Scene::Steps::plain}), 0.6);
}

TEST(LiveTuner, WaitsForDataAreTakenOffOnce) {
  const SceneResult result = play({.jobs = {job_of({phase_of("training", 0.2), {nullptr, 0.2, INFINITY}}, 1)}});
  expect_sound(result, 0.6);
  EXPECT_NEAR(result.record.slowdown.value().value, result.slowdown, 0.01);
}

TEST(LiveTuner, ARivalAStallOrSilentSensorsEndNeitherTheTuningNorTheAccount) {
  for (const auto trouble : {&Scene::rival, &Scene::stall, &Scene::outage}) {
    Scene scene{.jobs = {job_of({phase_of("training")}, 1)}};
    scene.*trouble = {200, 208};
    expect_sound(play(scene), 0.8);
  }
}

TEST(LiveTuner, AnIdleGpuIsLoweredAndEveryWakingIsPaidFor) {
  for (const auto& [work_s, idle_s, clock_delay_s, least_share] :
       {std::tuple{4.0, 30.0, 0.05, 0.7}, {0.4, 6.0, 0.05, 0.7}, {0.4, 6.0, 0.48, 0.05}}) {
    Scene scene{CardModel::hopper(),
                {job_of({phase_of("gemm", work_s), {nullptr, idle_s, idle_s, 0.6, false, true}}, 0, 100)}};
    scene.jobs[0].phases[0].work = std::make_shared<const WorkCurve>(WorkCurve::simulated("gemm").scaled(1980, 1.5));
    scene.card.clock_delay_s = clock_delay_s;
    const SceneResult result = play(scene);
    expect_sound(result, least_share);
    EXPECT_GT(result.record.idle_saved_j, 0.6 * result.saved_j);
  }
}

TEST(LiveTuner, TheSavingOfShortRunsIsTrueThoughThePowerReadingLags) {
  const JobPlan job =
      job_of({hopper_phase("gemm", 2, 1, 1), hopper_phase("stencil", 1.5, 9, 0.5), {nullptr, 17, 17, 0.6, false, true}},
             0, 300);
  const LiveScore score = score_scenes(
      10, [&](std::uint64_t seed) { return Scene{.card = CardModel::hopper(), .jobs = {job}, .seed = seed}; });
  EXPECT_EQ(score.true_savings, score.runs);
  EXPECT_GE(score.saved, 0.75 * score.possible);
}

TEST(LiveTuner, TheSavingOfAnHourIsTrueBesideCheckpoints) {
  const JobPlan job = job_of({phase_of("training", 60), {.seconds = 2, .step_s = 2, .is_pause = true}}, 1, 3600);
  const LiveScore score = score_scenes(6, [&](std::uint64_t seed) { return Scene{.jobs = {job}, .seed = seed}; });
  EXPECT_EQ(score.true_savings, score.runs);
}

// A debt of this size means that the job's past has been given a price that it never had.
TEST(LiveTuner, ANoisyCounterSeldomOverrulesASharpWitness) {
  const JobPlan job = job_of({hopper_phase("stencil", 1.5, 100, 0.5, 0.25)}, 1);
  constexpr std::uint64_t kRuns = 60;
  std::set<std::uint64_t> indebted;
  for (std::uint64_t seed = 0; seed < kRuns; ++seed) {
    play({.card = CardModel::hopper(), .jobs = {job}, .seed = seed}, [&](const LiveTuner& tuner) {
      if (tuner.lanes().front().account().credit_s() < -2) indebted.insert(seed);
    });
  }
  EXPECT_LE(indebted.size(), kRuns / 20);
}

TEST(LiveTuner, EachKindOfWorkGetsAClockOfItsOwn) {
  expect_sound(play({.jobs = {job_of({phase_of("stencil", 40), phase_of("gemm", 40)}, 1, 1200)}}), 1);
}

TEST(LiveTuner, AClockThatIsALittleSlowCostsPhasesHardlyAnySaving) {
  const auto saved_with = [](double clock_delay_s) {
    const auto scene_of = [&](std::uint64_t seed) {
      const JobPlan job = job_of({hopper_phase("stencil", 1.5, 25, 0.5), hopper_phase("gemm", 1.7, 10, 0.5)}, 1, 1200);
      Scene scene{.card = CardModel::hopper(), .jobs = {job}, .seed = seed};
      scene.card.clock_delay_s = clock_delay_s;
      return scene;
    };
    return score_scenes(10, scene_of).saved;
  };
  EXPECT_GT(saved_with(0.15), 0.95 * saved_with(0.05));
}

TEST(LiveTuner, TwoKindsThatLookAlikeAtALowClockDoNotVouchForEachOther) {
  const WorkCurve gemm = WorkCurve::simulated("gemm");
  const auto phase = [&](double power_factor, double step_s) {
    return JobPhase{std::make_shared<const WorkCurve>(gemm.scaled(1980, power_factor)), 5, step_s, 0.02};
  };
  JobPhase evaluation = phase(1.7, 0.5);
  evaluation.seconds = 26, evaluation.is_counted = false;
  const LiveScore score = score_scenes(200, [&](std::uint64_t seed) {
    const JobPlan job = job_of({phase(1.08, 0.5), evaluation, phase(1, 0.7)}, 0, 300);
    return Scene{.card = CardModel::hopper(), .jobs = {job}, .steps = Scene::Steps::plain, .seed = seed};
  });
  EXPECT_EQ(score.over, 0);
}

TEST(LiveTuner, TrafficIsNotBelievedWhereOnlyTheUtilisationRisesBetweenGaps) {
  Recording rows;
  for (int mhz = 600; mhz <= 1500; mhz += 15) {
    rows.rows[{{kCoreMhz, 1.0 * mhz}}] = {.time_s = 0.2 + 1200.0 / mhz,
                                          .power_w = 80 + mhz / 15.0,
                                          .counters = {{"gpu_util_pct", 85 - mhz / 50.0}, {"mem_util_pct", 40}}};
  }
  const JobPlan job = job_of({{std::make_shared<const WorkCurve>(rows), 0.2, 0.2}, {nullptr, 0.1, INFINITY}}, 0);
  EXPECT_EQ(score_scenes(6, [&](std::uint64_t seed) { return Scene{.jobs = {job}, .seed = seed}; }).over, 0);
}

TEST(LiveTuner, ThePowerLimitServesWhereNoClockCanBeSet) {
  Scene scene{.jobs = {job_of({phase_of("training")}, 1)}};
  scene.card.has_only_power_limit = true;
  expect_sound(play(scene), 0.75);
}

TEST(LiveTuner, AJobStartsFromItsLastRunsLessonUnlessItHasChanged) {
  const auto curve = std::make_shared<const WorkCurve>(WorkCurve::simulated("stencil").with_flat_traffic());
  const auto scene_of = [&](double step_s, double seconds, std::uint64_t seed) {
    return Scene{.jobs = {job_of({{curve, 100, step_s, 0.2}}, 1, seconds)}, .seed = seed};
  };
  const std::vector<Lesson> lessons = play(scene_of(0.2, 3600, 0)).lessons;
  ASSERT_EQ(lessons.size(), 1);
  const auto score = [&](double step_s, const std::vector<Lesson>& known) {
    return score_scenes(10, [&](std::uint64_t seed) {
      Scene scene = scene_of(step_s, 180, seed + 1);
      scene.lessons = known;
      return scene;
    });
  };
  EXPECT_GT(score(0.2, lessons).saved, 1.3 * score(0.2, {}).saved);
  EXPECT_EQ(score(0.2, lessons).over, 0);
  EXPECT_EQ(score(0.25, lessons).saved, score(0.25, {}).saved);
}

TEST(LiveTuner, ADayLongJobSavesAsMuchAsAnHourLongOne) {
  const auto saving_in = [](double hours) {
    const SceneResult result = play({.jobs = {job_of({phase_of("training")}, 5, 3600 * hours)}});
    EXPECT_LE(result.slowdown, 0.05);
    EXPECT_GE(result.saved_j, 0.9 * result.possible_j);
    EXPECT_LE(result.record.timeline.size(), Timeline::kMostPoints);
    return result.saving();
  };
  EXPECT_GE(saving_in(24), saving_in(1) - 0.001);
}

TEST(LiveTuner, AShortNoisyLoopHasAResultThatGainsWithinTheLimit) {
  JobPhase steps = phase_of("training");
  steps.jitter = 0.05;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Scene scene{
        .jobs = {job_of({steps}, 0, 45)}, .goal = {.max_slowdown = 0.1}, .steps = Scene::Steps::plain, .seed = seed};
    LoopProgress last;
    play(scene, [&](const LiveTuner& tuner) { last = progress_of(tuner, scene.goal, 0, std::nullopt); });
    const WorkCurve::Point best = steps.work->at(number_in(last.best.value().setting, kCoreMhz).value());
    EXPECT_LE(best.time, 1.1) << seed;
    EXPECT_LT(best.time * best.power_w, 0.9 * steps.work->at(INFINITY).power_w) << seed;
  }
}

TEST(LiveTuner, AShortLoopsResultIsNearTheBestFixedClockForAnyWork) {
  for (const auto& [limit, least_share] : {std::pair(0.05, 0.92), std::pair(0.1, 0.95)}) {
    double saved = 0, possible = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      std::mt19937_64 random(seed);
      const auto work = std::make_shared<const WorkCurve>(WorkCurve::drawn(random));
      const Scene scene{.jobs = {job_of({{work, 100, 0.15, 0.005}}, 0, 45)},
                        .goal = {.max_slowdown = limit},
                        .steps = Scene::Steps::plain,
                        .seed = seed};
      LoopProgress last;
      play(scene, [&](const LiveTuner& tuner) { last = progress_of(tuner, scene.goal, 0, std::nullopt); });
      const auto saving_at = [&](const WorkCurve::Point& point) {
        return 1 - point.time * point.power_w / work->at(INFINITY).power_w;
      };
      const WorkCurve::Point best = work->at(number_in(last.best.value().setting, kCoreMhz).value());
      double most = 0;
      for (const auto& [mhz, point] : work->points())
        most = point.time <= 1 + limit ? std::max(most, saving_at(point)) : most;
      saved += saving_at(best), possible += most;
      EXPECT_LE(best.time, 1 + limit) << seed;
    }
    EXPECT_GE(saved, least_share * possible) << limit;
  }
}

TEST(LiveTuner, PausesBetweenStepsDoNotMakeTheDefaultSeemSlow) {
  // They come in about half of the steps, in every step, and after every second one.
  for (const auto& [work_s, pause_s, jitter] : {std::tuple(2.0, 1.5, 0.25), {2.9, 2.5, 0.05}, {4.0, 4.0, 0.5}}) {
    const JobPhase pause{nullptr, pause_s, INFINITY, jitter, false, work_s > 3};
    const LiveScore score = score_scenes(20, [&, seconds = work_s](std::uint64_t seed) {
      std::mt19937_64 random(seed);
      const auto work = std::make_shared<const WorkCurve>(WorkCurve::drawn(random).with_flat_traffic());
      return Scene{
          .jobs = {job_of({{work, seconds, 2, 0.25}, pause}, 0, 1200)}, .steps = Scene::Steps::with_work, .seed = seed};
    });
    EXPECT_EQ(score.over, 0) << pause_s;
    EXPECT_GE(score.true_slowdowns, 0.95 * score.runs) << pause_s;
    EXPECT_GE(score.true_savings, 0.95 * score.runs) << pause_s;
  }
}

TEST(Timeline, OfAWeekStaysSmallAndKeepsItsPower) {
  Timeline timeline;
  for (int t_s = 1; t_s <= 604800; ++t_s) timeline.add({.t_s = 1.0 * t_s, .power_w = 300}, 1);
  const std::vector<TimelinePoint> points = timeline.points();
  EXPECT_LE(points.size(), Timeline::kMostPoints);
  EXPECT_GE(points.size(), Timeline::kMostPoints / 2);
  for (const TimelinePoint& point : points) EXPECT_EQ(point.power_w, 300);
}

}  // namespace
}  // namespace wattune
