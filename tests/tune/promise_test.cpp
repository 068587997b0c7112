// The quick part of benchmarks/promise.cpp, and live jobs that change.
#include <gtest/gtest.h>

#include "campaign.hpp"
#include "tune/setting_watch.hpp"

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

TEST(Promise, ALoopKeepsItsLimitWhenItsWorkChanges) {
  const JobCurve memory_bound = JobCurve::simulated(0), compute_bound = JobCurve::simulated(1);
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SimulatedLoop loop(memory_bound, seed % 2 == 0 ? NoiseKind::steady : NoiseKind::gaussian, seed);
    for (int stage = 1; stage <= 4; ++stage) {
      loop.run_until(stage * (40.0 + 10.0 * static_cast<double>(seed)));
      loop.change_to(stage % 2 == 1 ? compute_bound : memory_bound);
    }
    EXPECT_LE(loop.worst_slowdown, 0.052) << seed;
    EXPECT_GT(1 - loop.joules / loop.default_j, 0.06) << seed;
  }
}

TEST(Promise, AChangeThatShowsOnlyAtTheDefaultIsCaught) {
  const JobCurve before = JobCurve::simulated(0);
  SimulatedLoop loop(before, NoiseKind::steady, 1);
  loop.run_until(300);
  const Setting held = loop.controller.verdict().best;
  // The new work takes the same time and power at the held clock, but would be far quicker at the default.
  Recording rows;
  for (const Setting& setting : before.settings())
    rows.rows[setting] = row_of(setting, 1 / number_in(setting, kCoreMhz).value(), before.at(setting).power_w);
  const JobCurve after(rows);
  loop.change_to(after, before.at(held).time / after.at(held).time);
  loop.run_until(900);
  EXPECT_LE(after.slowdown(loop.controller.verdict().best), 0.05);
  EXPECT_LE(loop.worst_slowdown, 0.05);
}

TEST(Promise, AChangeOfPowerAloneIsNewWorkInEveryPhase) {
  const JobCurve before = JobCurve::simulated(0);
  Recording rows;
  for (const Setting& setting : before.settings())
    rows.rows[setting] = row_of(setting, before.at(setting).time, 0.4 * before.at(setting).power_w);
  const JobCurve after(rows);
  for (int change_s = 10; change_s < 60; change_s += 2) {
    SimulatedLoop loop(before, NoiseKind::steady, change_s);
    loop.run_until(change_s);
    loop.controller.take_events();
    loop.change_to(after);
    loop.run_until(change_s + 20);
    EXPECT_EQ(std::ranges::count(loop.controller.take_events(), Event::Kind::work_changed, &Event::kind), 1)
        << change_s;
  }
}

TEST(Promise, WorkCountsMakeVaryingStepsAsGoodAsSteadyOnes) {
  const JobCurve job = JobCurve::simulated(0);
  SimulatedLoop loop(job, NoiseKind::varying_steps, 1);
  loop.reports_work = true;
  loop.run_until(kLoopS);
  EXPECT_GT(1 - loop.joules / loop.default_j, 0.7 * job.possible_saving(job.settings()));
}

TEST(Promise, AnHourComesCloseToTheOracleAndTheLedgerKnowsTheTruth) {
  for (const JobCurve& job : simulated_jobs()) {
    SimulatedLoop loop(job, NoiseKind::gaussian, 1);
    loop.run_until(3600);
    const double saving = 1 - loop.joules / loop.default_j;
    EXPECT_GT(saving, 0.8 * job.possible_saving(job.settings()));
    EXPECT_NEAR(loop.controller.ledger().energy_saving(), saving, 0.01);
    EXPECT_NEAR(loop.controller.ledger().slowdown(), loop.seconds / loop.default_s - 1, 0.01);
  }
}

TEST(Promise, ARestartedLoopGoesStraightToItsStoredResult) {
  const JobCurve job = JobCurve::simulated(0);
  SimulatedLoop first(job, NoiseKind::steady, 1);
  first.run_until(60);
  SimulatedLoop second(job, NoiseKind::steady, 2, first.controller.verdict().best);
  second.run_until(35);
  EXPECT_TRUE(second.controller.has_result());
  EXPECT_EQ(second.controller.verdict().best, first.controller.verdict().best);
}

TEST(SettingWatch, AStoredSettingIsDroppedForOtherWorkAndComesBackForItsOwn) {
  const auto looks = [](double watts, double memory) { return WorkSignature{{{watts, watts}}, {{memory, memory}}}; };
  SettingWatch watch({.changes = {{kCoreMhz, 1050.0}},
                      .default_setting = {{kCoreMhz, 1410.0}},
                      .slowdown = 0.01,
                      .signature = looks(250, 0.9),
                      .default_signature = looks(320, 0.9)});
  bool is_held = true;
  const auto run = [&](double seconds, const WorkSignature& held, const WorkSignature& at_default) {
    double held_s = 0;
    for (int block = 0; block < 2 * seconds; ++block) {
      held_s += is_held ? 0.5 : 0;
      is_held = watch.see(is_held ? held : at_default, 0.5, is_held);
    }
    return held_s;
  };
  EXPECT_LE(run(60, looks(170, 0), looks(285, 0)), 2);
  // A warmer board draws a little more.
  EXPECT_GE(run(600, looks(270, 0.88), looks(340, 0.9)), 590);
  // A short evaluation is paid for by what the job has saved up.
  EXPECT_EQ(run(10, looks(170, 0), looks(285, 0)), 10);
}

}  // namespace
}  // namespace wattune::campaign
