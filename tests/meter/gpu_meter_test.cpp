#include "meter/gpu_meter.hpp"

#include <gtest/gtest.h>

#include "device/rapl.hpp"
#include "device/simulated_device.hpp"

namespace wattune {
namespace {

// Does what the sampler's thread does, in simulated time.
class MeterBench {
 public:
  using Phases = std::vector<std::pair<double, double>>;  // seconds and watts

  SimulatedClock clock;
  std::shared_ptr<SimulatedDevice> card = std::make_shared<SimulatedDevice>(clock);
  double truth_j = 0;
  int reads_within = 0;

  GpuReading measure(const Phases& phases, Around around = Around::rest, double outside_w = SimulatedDevice::kIdleW) {
    if (!meter_) meter_.emplace(card->gpu());
    poll();
    if (around == Around::rest) meter_->prepare(clock.now_s());
    while (!meter_->is_prepared()) poll_until(meter_->next_poll_s(0));
    clock.sleep_for_s(1e-4);
    const double start_s = clock.now_s();
    double end_s = start_s;
    for (const auto& [seconds, watts] : phases) card->draw_from(std::exchange(end_s, end_s + seconds), watts);
    card->draw_from(end_s, outside_w);
    truth_j = card->joules_until(end_s) - card->joules_until(start_s);

    meter_->open(0, start_s, around);
    const int reads_before = card->costly_reads;
    poll();
    poll_until(end_s);
    reads_within = card->costly_reads - reads_before;
    meter_->close(0, end_s);
    for (poll(); !meter_->has_settled(0);) poll_until(meter_->next_poll_s(0));
    return meter_->take(0);
  }

 private:
  void poll() {
    const GpuMeter::Wanted wanted = meter_->wanted(clock.now_s());
    meter_->add(card->poll(wanted.reads), wanted.state ? std::optional(card->state()) : std::nullopt);
  }

  void poll_until(double t_s) {
    for (; meter_->next_poll_s(0) <= t_s; poll()) clock.sleep_for_s(meter_->next_poll_s(0) - clock.now_s() + 1e-9);
    clock.sleep_for_s(t_s - clock.now_s());
  }

  std::optional<GpuMeter> meter_;
};

double uniform(std::mt19937& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

TEST(GpuMeter, TheTruthLiesWithinTheStatedErrorAtAnySensorPhase) {
  std::mt19937 random(1);
  int known = 0, outside = 0, notes = 0;
  for (int round = 0; round < 1500; ++round) {
    const std::array<SensorTiming, 4> timings{{{0.1, 0.025}, {0.1, 0.1}, {0.02, 0.01}, {0.1, 1}}};
    MeterBench bench;
    Sensors& sensors = bench.card->sensors;
    sensors.has_counter = round % 3 != 0;
    sensors.timing = timings.at(round % 4);
    sensors.plain_window_s = round % 4 < 2 ? 1 : 0;
    bench.card->true_counter_period_s = round % 8 == 2 ? 0.02 : 0.1;
    bench.card->phase_s = uniform(random, 0, 0.1);
    // The second run starts while a one-second average still shows the first.
    for (int run = 0; run < 2; ++run) {
      MeterBench::Phases phases(4);
      for (auto& phase : phases)
        phase = {uniform(random, 0.1, 1) * (round % 5 == 0 ? 0.01 : 0.8), uniform(random, 100, 600)};
      const GpuReading reading = bench.measure(phases);
      EXPECT_TRUE(reading.energy_j > 0 || round % 5 == 0) << reading.energy_note;
      if (!reading.energy_j) continue;
      ++known;
      notes += reading.energy_note.empty() ? 0 : 1;
      outside += std::abs(*reading.energy_j - bench.truth_j) > reading.energy_error_j ? 1 : 0;
    }
  }
  EXPECT_GT(known, 2500);
  EXPECT_LE(outside, known / 200);
  EXPECT_EQ(notes, 0);
}

struct SensorFault {
  const char* name;
  std::function<void(SimulatedDevice&)> cause;
  const char* note;
};

TEST(GpuMeter, ALyingSensorGivesWayToTheOther) {
  const std::vector<SensorFault> faults{
      {"lossy counter", [](SimulatedDevice& card) { card.read_loss_s = 0.01; }, ""},
      {"low counter", [](SimulatedDevice& card) { card.counter_gain = 0.57; }, "disagree"},
      {"double counter", [](SimulatedDevice& card) { card.counter_gain = 2; }, "disagree"},
      {"CPU on the counter", [](SimulatedDevice& card) { card.counter_extra_w = 90; }, "disagree"},
      {"stuck counter", [](SimulatedDevice& card) { card.counter_gain = 0; }, "stuck"},
      {"frozen power", [](SimulatedDevice& card) { card.distort = [](double, double) { return 20; }; }, "frozen"},
      {"absurd power",
       [](SimulatedDevice& card) {
         card.limit_mw = 290'000;
         card.distort = [](double t_s, double watts) { return std::fmod(t_s, 0.7) < 0.1 ? 593 : watts; };
       },
       "cannot draw"}};
  std::mt19937 random(2);
  for (const SensorFault& fault : faults) {
    for (int round = 0; round < 30; ++round) {
      MeterBench bench;
      bench.card->phase_s = uniform(random, 0, 0.1);
      fault.cause(*bench.card);
      for (int run = 0; run < 3; ++run) {
        const GpuReading reading = bench.measure({{uniform(random, 1, 3), 280}});
        SCOPED_TRACE(fault.name);
        EXPECT_NEAR(reading.energy_j.value_or(0), bench.truth_j, 0.025 * bench.truth_j);
        // A steady gain is no noise.
        EXPECT_LT(reading.energy_error_j, 0.1 * bench.truth_j);
        EXPECT_NE(reading.energy_note.find(fault.note), std::string::npos) << reading.energy_note;
      }
    }
  }
}

TEST(GpuMeter, AReadingThatFreezesInMidRunIsNoticed) {
  MeterBench bench;
  bench.card->distort = [](double t_s, double watts) { return t_s > 1003 ? 20 : watts; };
  const GpuReading reading = bench.measure({{10, 300}});
  EXPECT_NEAR(reading.energy_j.value_or(0), 3000, 30);
}

TEST(GpuMeter, WithoutACounterAFrozenReadingGivesNoFigure) {
  MeterBench bench;
  bench.card->sensors.has_counter = false;
  bench.card->distort = [](double, double) { return 20; };
  const GpuReading reading = bench.measure({{2, 300}});
  EXPECT_FALSE(reading.energy_j);
  EXPECT_NE(reading.energy_note.find("frozen"), std::string::npos);
}

TEST(GpuMeter, TheCounterIsNotReadDuringARun) {
  MeterBench bench;
  bench.measure({{3600, 300}});
  EXPECT_EQ(bench.reads_within, 0);
}

TEST(GpuMeter, AWindowAmidWorkIsRightEvenOnALossyCounter) {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    MeterBench bench;
    bench.card->read_loss_s = round % 2 * 0.01;
    bench.card->phase_s = uniform(random, 0, 0.1);
    bench.card->draw_from(900, 400);
    for (const double watts : {400, 300, 400}) {
      bench.card->draw(watts);
      bench.clock.sleep_for_s(0.2);
      const GpuReading reading = bench.measure({{uniform(random, 0.9, 1.2), watts}}, Around::more_work, watts);
      EXPECT_NEAR(reading.energy_j.value_or(0), bench.truth_j, 0.025 * bench.truth_j);
      EXPECT_EQ(reading.energy_note, "");
    }
  }
}

TEST(GpuMeter, TheWorkingSpanIsFoundDespiteLaggingUtilisation) {
  std::mt19937 random(4);
  for (int round = 0; round < 200; ++round) {
    MeterBench bench;
    bench.card->utilization_period_s = round % 2 == 0 ? 1 : 1 / 6.0;
    bench.card->has_idle_flag = round % 4 < 2;
    bench.card->phase_s = uniform(random, 0, 1);
    const double start_up_s = uniform(random, 2, 6);
    const GpuReading reading = bench.measure({{start_up_s, SimulatedDevice::kIdleW}, {3, 400}});
    const double tolerance_s = bench.card->has_idle_flag ? 0.03 : 0.2;
    EXPECT_NEAR(reading.working_s.value_or(0), 3, tolerance_s);
    EXPECT_NEAR(reading.working_energy_j.value_or(0), 1200, 20);
    EXPECT_NEAR(reading.busy_fraction.value_or(0), 3 / (3 + start_up_s), 0.05);
    EXPECT_EQ(reading.core_mhz, SimulatedDevice::kTopMhz);
  }
}

TEST(GpuMeter, ARunShorterThanTheUtilisationsLagStillCountsAsWork) {
  MeterBench bench;
  bench.card->utilization_period_s = 1;
  EXPECT_GT(bench.measure({{0.6, 400}}).busy_fraction, 0.3);
  // And the utilisation that it leaves behind is not the next run's.
  bench.clock.sleep_for_s(0.1);
  EXPECT_EQ(bench.measure({{0.6, SimulatedDevice::kIdleW}}).busy_fraction, 0);
}

TEST(Rapl, AWrapIsToldFromAReset) {
  const double range_uj = 262e9;
  EXPECT_EQ(rapl_step_uj(range_uj - 5e6, 15e6, range_uj, 0.1), 20e6);
  EXPECT_EQ(rapl_step_uj(30e9, 15e6, range_uj, 0.1), 15e6);
  EXPECT_EQ(rapl_step_uj(30e9, 15e6, std::nullopt, 0.1), 15e6);
  EXPECT_EQ(rapl_step_uj(30e9, 20e9, range_uj, 0.1), 0);
}

}  // namespace
}  // namespace wattune
