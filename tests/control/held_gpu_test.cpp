#include "control/held_gpu.hpp"

#include <gtest/gtest.h>

#include <array>

#include "control/clock_check.hpp"
#include "control/limits.hpp"
#include "device/simulated_device.hpp"

namespace wattune {
namespace {

class MemoryJournal : public Journal {
 public:
  std::optional<JournalEntry> entry;

  std::optional<JournalEntry> read(const std::string& /*uuid*/) const override { return entry; }
  void write(const JournalEntry& next) override { entry = next.is_empty() ? std::nullopt : std::optional(next); }
};

// Does what the guardian's loop does, in simulated time.
class GuardianBench {
 public:
  SimulatedClock clock;
  std::shared_ptr<SimulatedDevice> card = std::make_shared<SimulatedDevice>(clock);
  MemoryJournal journal;
  std::optional<HeldGpu> held;

  // A guardian that was there before dies without a word.
  void hold(LockClaims claims = {}) {
    held.emplace(card->gpu(), journal, clock, JournalEntry{"GPU-simulated", "simulated", "boot"}, std::move(claims));
  }

  void pass(double seconds) {
    const double end_s = clock.now_s() + seconds;
    while (clock.now_s() < end_s) clock.sleep_for_s(std::min(held->tick(), end_s - clock.now_s() + 1e-9));
  }

  void work(double seconds) {
    card->draw(400);
    pass(seconds);
  }

  void rest(double seconds) {
    card->draw(SimulatedDevice::kIdleW);
    pass(seconds);
  }

  std::string notices() { return join(held->take_status().notices, "\n"); }
};

const Setting kAt900{{kCoreMhz, 900.0}};
const ControlValue kOurLock{SimulatedDevice::kLowestMhz, 900};

// The fastest and the slowest that were measured on a GH200, a usual one, and one that no known card comes near.
constexpr std::array kClockDelaysS{0.006, 0.05, 0.48, 1.5};

struct LockCase {
  unsigned boost_mhz, idle_mhz;
  ControlValue lock;
};

TEST(HeldGpu, EveryCardGetsBackTheLockThatItHadAndNoOther) {
  const std::vector<LockCase> cases{{1980, 210, {}},          {1800, 210, {}},           {1980, 1605, {}},
                                    {1980, 1980, {}},         {1980, 210, {1605, 1605}}, {1980, 1080, {210, 1200}},
                                    {1800, 210, {210, 1500}}, {1980, 210, {1980, 1980}}, {1980, 210, {210, 1965}},
                                    {1980, 210, {1005, 1500}}};
  std::mt19937 random(1);
  for (int round = 0; round < 1200; ++round) {
    const LockCase& example = cases[round % cases.size()];
    GuardianBench bench;
    bench.card->boost_mhz = example.boost_mhz;
    bench.card->idle_mhz = example.idle_mhz;
    bench.card->lock = example.lock;
    bench.card->phase_s = std::uniform_real_distribution(0.0, 1.0)(random);
    bench.card->utilization_period_s = random() % 2 == 0 ? 1 : 1 / 6.0;
    bench.card->clock_delay_s = kClockDelaysS.at(round / cases.size() % kClockDelaysS.size());
    bench.hold();
    bench.held->set(kAt900);
    bench.rest(bench.card->clock_delay_s + std::uniform_real_distribution(1.5, 5.0)(random));
    bench.work(2.5 + 3 * bench.card->clock_delay_s);
    EXPECT_EQ(bench.card->lock, kOurLock) << round;
    bench.rest(1);
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, example.lock) << round;
    EXPECT_FALSE(bench.journal.entry);
  }
}

TEST(HeldGpu, ALockThatHasNotArrivedYetIsStillFound) {
  for (const unsigned boost_mhz : {1800U, SimulatedDevice::kTopMhz}) {
    GuardianBench bench;
    bench.card->boost_mhz = boost_mhz;
    bench.card->draw(400);
    bench.clock.sleep_for_s(2);
    bench.card->set_lock({210, 1200});
    bench.hold();
    bench.held->set(kAt900);
    bench.work(3);
    EXPECT_EQ(bench.card->lock, kOurLock) << boost_mhz;
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, (ControlValue{210, 1200})) << boost_mhz;
  }
}

TEST(HeldGpu, ALockThatIsOnItsWayOutIsNotPutBack) {
  for (const double delay_s : kClockDelaysS) {
    for (const unsigned boost_mhz : {1800U, SimulatedDevice::kTopMhz}) {
      GuardianBench bench;
      bench.card->clock_delay_s = delay_s;
      bench.card->boost_mhz = boost_mhz;
      bench.card->lock = {210, 1200};
      bench.card->draw(400);
      bench.clock.sleep_for_s(2);
      bench.card->set_lock({});
      bench.hold();
      bench.held->set(kAt900);
      bench.work(6);
      EXPECT_EQ(bench.card->lock, kOurLock) << delay_s;
      bench.held->restore();
      EXPECT_EQ(bench.card->lock, ControlValue{}) << delay_s;
    }
  }
}

TEST(HeldGpu, ALockIsFoundThoughItsRemovalIsFarSlowerThanTheProbe) {
  GuardianBench bench;
  bench.card->lock = {210, 1200};
  bench.hold();
  bench.held->set(kAt900);
  while (bench.card->writes == 0) bench.work(0.01);
  bench.card->clock_delay_s = 0.9;
  bench.work(3);
  bench.held->restore();
  EXPECT_EQ(bench.card->lock, (ControlValue{210, 1200}));
}

TEST(HeldGpu, AFreeCardAtItsTopClockIsSetAtOnceAndItsDelayIsTimed) {
  for (const double delay_s : kClockDelaysS) {
    GuardianBench bench;
    bench.card->clock_delay_s = delay_s;
    bench.card->draw(400);
    bench.clock.sleep_for_s(1);
    bench.hold();
    bench.held->set(kAt900);
    bench.work(kLockArrivalS + 0.03);
    EXPECT_EQ(bench.card->lock, kOurLock) << delay_s;
    bench.work(2);
    EXPECT_NEAR(bench.held->take_status().clock_delay_s, delay_s, 0.021);
  }
}

TEST(HeldGpu, ALockThatRecoveryHasJustPutBackIsFoundAsItWas) {
  for (const double delay_s : kClockDelaysS) {
    GuardianBench bench;
    bench.card->clock_delay_s = delay_s;
    bench.card->lock = {1200, 1200};
    for (int guardian = 0; guardian < 2; ++guardian) {
      bench.hold();
      bench.held->set(kAt900);
      bench.work(6);
      bench.rest(2);
    }
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, (ControlValue{1200, 1200})) << delay_s;
  }
}

TEST(HeldGpu, OurOwnEarlierLockIsNotTakenForAFloor) {
  for (const double delay_s : kClockDelaysS) {
    GuardianBench bench;
    bench.card->clock_delay_s = delay_s;
    bench.card->idle_mhz = 1080;
    bench.card->lock = {210, 1200};
    bench.hold();
    for (const double mhz : {600, 1155, 705, 1110}) {
      bench.held->set({{kCoreMhz, mhz}});
      bench.pass(2);
      bench.work(5);
      bench.rest(0.3);
    }
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, (ControlValue{210, 1200})) << delay_s;
  }
}

TEST(HeldGpu, OurOwnQuickChangesAreNeverTakenForAnothersLock) {
  const std::array settings{Setting{}, kAt900, Setting{{kCoreMhz, 600.0}}, Setting{{kCoreMhz, 1500.0}}};
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    GuardianBench bench;
    bench.card->clock_delay_s = kClockDelaysS.at(round % kClockDelaysS.size());
    bench.hold();
    bench.held->set(kAt900);
    bench.work(1);
    for (int change = 0; change < 50; ++change) {
      const Setting& setting = settings.at(random() % settings.size());
      bench.held->set(setting);
      const int writes = bench.card->writes;
      bench.work(std::uniform_real_distribution(0.05, 2.5)(random));
      ASSERT_EQ(bench.card->writes, writes) << round;
      const HoldStatus status = bench.held->take_status();
      ASSERT_EQ(status.applied, setting) << round;
      ASSERT_EQ(join(status.notices, "\n"), "") << round;
    }
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, ControlValue{}) << round;
  }
}

TEST(HeldGpu, ASecondSurveyKnowsOurOwnLockThoughTheSettingChangesMeanwhile) {
  GuardianBench bench;
  bench.hold();
  bench.held->set({{kCoreMhz, 1500.0}});
  bench.work(3);
  bench.card->boost_mhz = 1350;
  while (bench.held->take_status().survey_needs == SurveyNeed::nothing) bench.work(0.05);
  bench.card->boost_mhz = SimulatedDevice::kTopMhz;
  bench.held->set(kAt900);
  bench.work(3);
  EXPECT_EQ(bench.card->lock, kOurLock);
  bench.held->restore();
  EXPECT_EQ(bench.card->lock, ControlValue{});
}

TEST(HeldGpu, ACardThatNamesItsBoostLimitIsTunedAndNeverSuspected) {
  GuardianBench bench;
  bench.card->names_boost_limit = true;
  bench.card->boost_mhz = 1800;
  bench.hold();
  bench.held->set({{kCoreMhz, 1755.0}});
  bench.work(3);
  EXPECT_EQ(bench.card->lock, (ControlValue{210, 1755}));
  const int writes = bench.card->writes;
  bench.card->boost_mhz = 1650;
  bench.work(10);
  EXPECT_EQ(bench.card->writes, writes);
}

TEST(HeldGpu, NothingIsWrittenBeforeALoadHasShownTheLock) {
  GuardianBench bench;
  bench.card->lock = {210, 1200};
  bench.hold();
  bench.held->set(kAt900);
  bench.rest(60);
  EXPECT_EQ(bench.held->take_status().survey_needs, SurveyNeed::load);
  bench.held->restore();
  EXPECT_EQ(bench.card->writes, 0);
}

TEST(HeldGpu, ASettingAboveTheLockStaysAtTheLock) {
  GuardianBench bench;
  bench.card->lock = {210, 1200};
  bench.hold();
  bench.held->set({{kCoreMhz, 1500.0}});
  bench.work(3);
  EXPECT_EQ(bench.card->lock, (ControlValue{210, 1200}));
  EXPECT_EQ(bench.held->take_status().applied, (Setting{{kCoreMhz, 1200.0}}));
}

TEST(HeldGpu, AClockThatMovesByItselfIsNoLock) {
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    GuardianBench bench;
    const int kind = round % 3;
    // A card that hunts around its power cap, one that wanders as it warms, and a desktop that draws before the job.
    if (kind == 2) bench.card->listed = {{4242, true}};
    bench.hold();
    bench.held->set(kAt900);
    for (int moment = 0; moment < 200; ++moment) {
      if (kind == 0) bench.card->capped_mhz = 1500 + 15 * (random() % 9);
      if (kind == 1) bench.card->boost_mhz = 1800 + 15 * (random() % 2);
      if (kind == 2) bench.card->boost_mhz = moment < 20 + round / 3 ? 600 : 1800;
      if (kind == 2 && moment == 20 + round / 3) bench.card->listed.push_back({7, false});
      kind == 2 && bench.card->listed.size() == 1 && moment % 2 == 0 ? bench.rest(0.03) : bench.work(0.03);
    }
    EXPECT_EQ(bench.card->lock, kind == 0 ? ControlValue{} : kOurLock) << round;
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, ControlValue{}) << round;
  }
}

TEST(HeldGpu, ALockThatThrottlingHidesIsNeverRemoved) {
  GuardianBench bench;
  bench.card->lock = {210, 1700};
  bench.card->capped_mhz = 1500;
  bench.hold();
  bench.held->set({{kCoreMhz, 900.0}, {kPowerLimitW, 250.0}});
  bench.work(5);
  EXPECT_EQ(bench.held->take_status().applied, (Setting{{kPowerLimitW, 250.0}}));
  EXPECT_THROW(bench.held->set(kAt900), Error);
  bench.held->restore();
  EXPECT_EQ(bench.card->lock, (ControlValue{210, 1700}));
}

TEST(HeldGpu, AKillAtAnyMomentIsUndoneOrExplained) {
  for (const ControlValue& lock : {ControlValue{}, ControlValue{210, 1200}}) {
    for (int moment = 0; moment < 80; ++moment) {
      GuardianBench bench;
      bench.card->boost_mhz = 1800;
      bench.card->lock = lock;
      bench.hold();
      bench.held->set({{kCoreMhz, 900.0}, {kPowerLimitW, 250.0}});
      bench.work(0.02 * moment);
      bench.hold();
      EXPECT_EQ(bench.card->limit_mw, 700'000);
      if (bench.card->lock == lock) continue;
      EXPECT_EQ(bench.card->lock, ControlValue{});
      EXPECT_NE(bench.notices().find("set lock 1200"), std::string::npos);
    }
  }
}

TEST(HeldGpu, AnExperimentUnderWayEndsBeforeTheRestore) {
  for (const ControlValue& lock : {ControlValue{}, ControlValue{210, 1200}}) {
    for (int moment = 0; moment < 200; ++moment) {
      GuardianBench bench;
      bench.card->clock_delay_s = moment < 100 ? 0.05 : 0.48;
      bench.card->boost_mhz = 1800;
      bench.card->lock = lock;
      bench.hold();
      bench.held->set(kAt900);
      bench.work(0.02 * (moment % 100));
      bench.held->restore();
      EXPECT_EQ(bench.card->lock, lock) << moment;
    }
  }
}

TEST(HeldGpu, ALockOnOneClockSurvivesAJobThatEndsAtAnyMoment) {
  for (int moment = 0; moment < 400; ++moment) {
    GuardianBench bench;
    bench.card->clock_delay_s = moment < 200 ? 0.05 : 0.48;
    bench.card->lock = {1200, 1200};
    bench.hold();
    bench.held->set(kAt900);
    bench.rest(0.2);
    bench.work(0.01 * (moment % 200));
    bench.card->draw(SimulatedDevice::kIdleW);
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, (ControlValue{1200, 1200})) << moment;
  }
}

TEST(HeldGpu, NoProbeIsLeftWhenAJobEndsAtAnyMoment) {
  for (int moment = 0; moment < 100; ++moment) {
    GuardianBench bench;
    bench.card->clock_delay_s = 0.48;
    bench.card->boost_mhz = 1800;
    bench.hold();
    bench.held->survey({kCoreMhz});
    bench.work(0.02 * moment);
    bench.card->draw(SimulatedDevice::kIdleW);
    bench.held->restore();
    EXPECT_EQ(bench.card->lock, ControlValue{}) << moment;
    EXPECT_FALSE(bench.journal.entry);
  }
}

TEST(HeldGpu, ANewerCapIsKeptAndNeverPassed) {
  GuardianBench bench;
  bench.hold();
  bench.held->set({{kPowerLimitW, 400.0}});
  bench.card->limit_mw = 300'000;
  bench.work(1);
  EXPECT_NE(bench.notices().find("power_limit_w=300"), std::string::npos);
  bench.held->set({{kPowerLimitW, 350.0}});
  EXPECT_EQ(bench.card->limit_mw, 300'000);
  bench.held->set({{kPowerLimitW, 250.0}});
  EXPECT_EQ(bench.card->limit_mw, 250'000);
  bench.held->restore();
  EXPECT_EQ(bench.card->limit_mw, 300'000);
}

TEST(HeldGpu, ANewerCapSurvivesRecoveryToo) {
  GuardianBench bench;
  bench.hold();
  bench.held->set({{kPowerLimitW, 400.0}});
  bench.card->limit_mw = 300'000;
  bench.hold();
  EXPECT_EQ(bench.card->limit_mw, 300'000);
  EXPECT_FALSE(bench.journal.entry);
}

TEST(HeldGpu, ANewerLockIsKept) {
  for (const ControlValue& theirs : {ControlValue{210, 600}, ControlValue{210, 1200}, ControlValue{1200, 1200}}) {
    for (const double delay_s : {0.05, 0.48}) {
      GuardianBench bench;
      bench.card->clock_delay_s = delay_s;
      bench.hold();
      bench.held->set(kAt900);
      bench.work(3);
      bench.card->set_lock(theirs);
      bench.work(4);
      EXPECT_EQ(bench.card->lock, theirs);
      bench.held->restore();
      EXPECT_EQ(bench.card->lock, theirs);
    }
  }
}

TEST(HeldGpu, ACardThatSagsBelowOurLockIsNotLeftLocked) {
  GuardianBench bench;
  bench.hold();
  bench.held->set({{kCoreMhz, 1800.0}});
  bench.work(3);
  bench.card->boost_mhz = 1650;
  bench.work(60);
  EXPECT_LT(bench.card->writes, 6);
  bench.held->restore();
  EXPECT_EQ(bench.card->lock, ControlValue{});
}

TEST(HeldGpu, AClaimedLockNeedsNoLoad) {
  GuardianBench bench;
  bench.card->lock = {210, 1200};
  bench.hold({Setting{{kCoreMhz, 1200.0}}, {{kCoreMhz, 210.0}}});
  bench.held->set(kAt900);
  EXPECT_EQ(bench.card->lock, kOurLock);
  bench.held->restore();
  EXPECT_EQ(bench.card->lock, (ControlValue{210, 1200}));
}

TEST(ClockCheck, ASlowClockIsWaitedFor) {
  GuardianBench bench;
  bench.card->clock_delay_s = 0.7;
  bench.card->draw(400);
  bench.card->set_lock(kOurLock);
  wait_for_clocks({bench.card->gpu()}, kAt900, 0.06, bench.clock);
  EXPECT_EQ(bench.card->state().core_mhz, 900);
}

}  // namespace
}  // namespace wattune
