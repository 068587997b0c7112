#include "profile/reconstruction.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "profile/simulated_sensor.hpp"
#include "profile/update_clock.hpp"

namespace wattune::simulated_sensor {
namespace {

PowerProfile profile_of(const Workload& work, const Sensor& sensor) {
  return reconstruct_profile(record(repeat(work, 1), sensor, 1), sensor.belief());
}

void expect_energy(const PowerProfile& profile, const Workload& work, double tolerance) {
  ASSERT_TRUE(profile.energy_j);
  EXPECT_NEAR(*profile.energy_j, work.energy_j(), tolerance * work.energy_j());
}

void expect_phases(const PowerProfile& profile, const Workload& work) {
  for (std::size_t i = 0; i < work.phases.size(); ++i) {
    const PhaseEnergy& phase = profile.phases.at(i);
    const double true_j = work.phases[i].watts * work.phases[i].seconds;
    EXPECT_NEAR(phase.energy_j.value_or(0), true_j, phase.energy_error_j.value_or(0));
    EXPECT_LT(phase.energy_error_j.value_or(0), 0.2 * true_j);
  }
}

void expect_unresolved(const PowerProfile& profile, const std::string& cause) {
  EXPECT_TRUE(profile.points.empty());
  EXPECT_FALSE(profile.resolution_s);
  EXPECT_NE(profile.why_unresolved.find(cause), std::string::npos) << profile.why_unresolved;
}

TEST(Reconstruction, FindsTheShapeBehindEverySensor) {
  for (const Sensor& sensor : kSensors) {
    SCOPED_TRACE(sensor.name);
    const PowerProfile profile = profile_of({}, sensor);
    EXPECT_LT(shape_error(profile.points, {}), sensor.timing.memory_s() > 1 ? 0.08 : 0.035);
    EXPECT_GT(band_coverage(profile.points, {}), 0.88);
    EXPECT_NEAR(profile.sensor.period_s / sensor.timing.period_s, 1.003, 0.001);
    EXPECT_NEAR(profile.idle_w.value_or(0), kIdleW, 2);
    EXPECT_NEAR(profile.peak_w.value_or(0), 370, 20);
    expect_energy(profile, {}, 0.01);
  }
}

TEST(Reconstruction, CountsUpdatesThatChangeNothing) {
  Sensor noiseless = kHopper;
  noiseless.noise_w = 0;
  const Workload steady{.phases = {{0.7, 300}}, .duration_s = 20};
  const PowerProfile profile = reconstruct_profile(record(repeat(steady, 1), noiseless, 1), {.window_s = 0.025});
  EXPECT_NEAR(profile.sensor.period_s, 0.1003, 0.001);
  EXPECT_GT(profile.updates, 210u);
  expect_energy(profile, steady, 0.01);
}

TEST(Reconstruction, KeepsTheExpectedPeriodThatAFewChangesAllow) {
  Sensor noiseless = kPascal;
  noiseless.noise_w = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    Timeline timeline;
    std::mt19937 random(seed);
    for (int run = 0; run < 10; ++run) {
      timeline.add({std::uniform_real_distribution(0.19, 0.22)(random), kIdleW});
      timeline.runs.push_back({timeline.now_s(), timeline.now_s() + 0.11});
      timeline.add({0.11, 300});
    }
    std::vector<PowerSample> samples = record(timeline, noiseless, seed).samples;
    for (const MarkedRun& run : timeline.runs)  // as when the time of a reset is left out
      std::erase_if(samples, [&](PowerSample poll) { return poll.t_s > run.end_s && poll.t_s < run.end_s + 0.18; });
    EXPECT_NEAR(find_updates(samples, 0.02).period_s, 0.02, 0.0004) << seed;
  }
}

TEST(Reconstruction, CopesWithSlowPollsDelayDriftAndATail) {
  const Workload work{.tail_w = 60};
  const PowerProfile profile = profile_of(work, {"", kHopper.timing, 2, 0.006, 0.013, 0.01});
  EXPECT_LT(shape_error(profile.points, work), 0.05);
  expect_energy(profile, work, 0.01);
}

TEST(Reconstruction, EstimatesAnUnknownWindow) {
  const PowerProfile profile = reconstruct_profile(record(repeat({}, 1), kHopper, 1), {});
  EXPECT_NEAR(profile.sensor.window_s, 0.025, 0.004);
  EXPECT_LT(shape_error(profile.points, {}), 0.05);
}

TEST(Reconstruction, WeighsRunsFarShorterThanTheWindow) {
  for (const Sensor& sensor : kSensors)
    for (const double gap_s : {0.0, 0.02}) {
      SCOPED_TRACE(sensor.name);
      const Workload work{.phases = {{0.002, 300}}, .duration_s = 10, .longest_gap_s = gap_s, .launch_s = 0};
      const PowerProfile profile = profile_of(work, sensor);
      EXPECT_TRUE(profile.points.empty());
      expect_energy(profile, work, 0.04);
      expect_energy(profile, work, 1.5 * profile.energy_error_j.value_or(0) / work.energy_j());
    }
}

TEST(Reconstruction, AlignsPhasesThatVaryInLength) {
  const Workload work{.stretch = 0.2, .marked = true};
  const PowerProfile profile = profile_of(work, kHopper);
  ASSERT_EQ(profile.phases.size(), 3u);
  for (std::size_t i = 0; i < 3; ++i) {
    const PhaseEnergy& phase = profile.phases[i];
    const double true_j = work.phases[i].watts * (phase.end_s - phase.start_s);
    EXPECT_NEAR(phase.energy_j.value_or(0), true_j, phase.energy_error_j.value_or(0));
    EXPECT_NEAR(phase.energy_j.value_or(0), true_j, 0.04 * true_j);
  }
}

TEST(Reconstruction, SetsAsideRunsOfAnotherLength) {
  Timeline timeline = repeat({}, 1);
  timeline.runs.push_back({timeline.now_s(), timeline.now_s() + 2});
  timeline.add({2, 500});
  timeline.add({0.5, kIdleW});
  const PowerProfile profile = reconstruct_profile(record(timeline, kHopper, 1), kHopper.belief());
  EXPECT_EQ(profile.runs_set_aside, 1u);
  expect_energy(profile, {}, 0.01);
}

TEST(Reconstruction, GivesEachPhaseAnErrorThatHoldsTheTruth) {
  const Workload work{.marked = true};
  for (const Sensor& sensor : kSensors) {
    SCOPED_TRACE(sensor.name);
    expect_phases(profile_of(work, sensor), work);
  }
}

TEST(Reconstruction, IsNotBentByMarksThatAStalledHostNoticedLate) {
  const Workload work{.marked = true};
  const Timeline timeline = with_late_marks(repeat(work, 1));
  for (const Sensor& sensor : {kHopper, kTuring, kPascal, kK40}) {
    SCOPED_TRACE(sensor.name);
    const PowerProfile profile = reconstruct_profile(record(timeline, sensor, 1), sensor.belief());
    EXPECT_EQ(profile.runs_set_aside, (timeline.runs.size() + 7) / 8);
    EXPECT_NEAR(profile.peak_w.value_or(0), 370, 20);
    expect_phases(profile, work);
  }
}

TEST(Reconstruction, CoversTheMeanEnergyWhenAFewRunsWorkLonger) {
  for (const double usual_s : {0.02, 0.2}) {
    std::mt19937 random(1);
    Timeline timeline;
    double mean_j = 0;
    constexpr int kRuns = 200;
    for (int i = 0; i < kRuns; ++i) {
      const Stretch run{usual_s * (i % 5 == 0 ? 1.2 : 1), 300};
      timeline.add({i == 0 ? 1 : std::uniform_real_distribution(0.0, 0.1)(random), kIdleW});
      timeline.runs.push_back({timeline.now_s(), timeline.now_s() + run.seconds});
      timeline.add(run);
      mean_j += run.seconds * run.watts / kRuns;
    }
    timeline.add({1, kIdleW});
    const PowerProfile profile = reconstruct_profile(record(timeline, kTuring, 1), kTuring.belief());
    EXPECT_NEAR(profile.energy_j.value_or(0), mean_j, profile.energy_error_j.value_or(0)) << usual_s;
  }
}

TEST(Reconstruction, ResolvesOneLongRunAsFarAsTheSensorDoes) {
  const Workload work{.phases = {{2, 150}, {3, 300}}, .duration_s = 0};
  const PowerProfile profile = profile_of(work, kTuring);
  EXPECT_NEAR(profile.resolution_s.value_or(0), 0.15, 0.06);
  EXPECT_LT(shape_error(profile.points, work), 0.02);
  expect_energy(profile, work, 0.01);
}

TEST(Reconstruction, SaysWhenTheWindowHidesTheShape) {
  const Workload work{.phases = {{0.05, 400}, {0.05, 150}}, .duration_s = 8, .longest_gap_s = 0, .launch_s = 0};
  const PowerRecording recording = record(repeat(work, 1), kTuring, 1);
  for (const SensorBelief& belief : {kTuring.belief(), SensorBelief{}}) {
    const PowerProfile profile = reconstruct_profile(recording, belief);
    expect_unresolved(profile, "random gaps");
    expect_energy(profile, work, 0.01);
  }
}

TEST(Reconstruction, SaysWhenRunsAreLockedToTheSensor) {
  const Workload work{.phases = {{0.05, 400}, {0.0503, 150}}, .duration_s = 8, .longest_gap_s = 0, .launch_s = 0};
  const PowerProfile profile = profile_of(work, kHopper);
  expect_unresolved(profile, "locked");
  if (profile.energy_j) expect_energy(profile, work, *profile.energy_error_j / work.energy_j());
}

TEST(Reconstruction, GivesOnlyNumbersForScantInput) {
  std::vector<PowerSample> constant, zero, broken;
  for (int i = 0; i < 500; ++i) {
    constant.push_back({i * 0.002, 100}), zero.push_back({i * 0.002, 0});
    broken.push_back({i % 7 ? i * 0.002 : NAN, i % 5 ? 100.0 + i : INFINITY});
  }
  for (const auto& samples : {constant, zero, broken, {{0, 100}, {1, 200}}})
    for (const double run_s : {1e-5, 0.01, 0.6}) {
      const PowerProfile profile = reconstruct_profile({samples, {{0.2, 0.2 + run_s, {{"a", NAN}}}}}, {});
      double sum = profile.run_s + profile.sensor.memory_s() + profile.phases.at(0).start_s;
      for (const auto& value : {profile.energy_j, profile.energy_error_j, profile.idle_w, profile.peak_w})
        sum += value.value_or(0);
      for (const ProfilePoint& point : profile.points) sum += point.power_w + point.low_w + point.high_w;
      EXPECT_TRUE(std::isfinite(sum));
      EXPECT_NE(profile.points.empty(), profile.why_unresolved.empty());
    }
}

TEST(Reconstruction, RefusesRunsThatTheSamplesMiss) {
  EXPECT_THROW(reconstruct_profile({{{0, 100}, {1, 100}}, {{5, 6}}}, {}), Error);
  EXPECT_THROW(reconstruct_profile({{{0, 100}, {1, 100}}, {}}, {}), Error);
  EXPECT_THROW(reconstruct_profile({{{0, 100}}, {{0, 1}}}, {}), Error);
}

}  // namespace
}  // namespace wattune::simulated_sensor
