// Profiling and calibrating, from the first poll to the result, in simulated time.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "device/simulated_device.hpp"
#include "profile/calibrating.hpp"
#include "profile/profiling.hpp"
#include "rerun/open_gpus.hpp"

namespace wattune {
namespace {

// It does the work of the recorder's thread while its caller sleeps.
class PollingClock : public Clock {
 public:
  SimulatedClock time;
  std::function<void()> poll;

  double now_s() const override { return time.now_s(); }
  void sleep_for_s(double seconds) override {
    const double end_s = now_s() + seconds;
    while (next_poll_s_ <= end_s) {
      time.sleep_for_s(next_poll_s_ - now_s());
      poll();
      next_poll_s_ += PowerRecorder::kIntervalS;
    }
    time.sleep_for_s(end_s - now_s());
  }

 private:
  double next_poll_s_ = time.now_s();
};

// A card whose answer can be held up: it is read, then something else happens, and only then it gets its time.
class SlowToAnswer : public SimulatedDevice {
 public:
  explicit SlowToAnswer(Clock& clock) : SimulatedDevice(clock), time_(clock) {}

  mutable std::function<void()> meanwhile;

  PowerPoll poll(Reads reads) const override {
    PowerPoll answer = SimulatedDevice::poll(reads);
    if (const auto happen = std::exchange(meanwhile, nullptr)) happen();
    answer.t_s = time_.now_s();
    return answer;
  }

 private:
  Clock& time_;
};

class RecorderBench {
 public:
  PollingClock clock;
  std::shared_ptr<SlowToAnswer> card = std::make_shared<SlowToAnswer>(clock);
  PowerRecorder recorder{{card->gpu()}, clock};

  RecorderBench() {
    clock.poll = [this] { recorder.poll(); };
  }

  MarkedRun draw(double watts, double seconds) {
    const double start_s = clock.now_s();
    card->draw(watts);
    clock.sleep_for_s(seconds);
    card->draw(SimulatedDevice::kIdleW);
    return {start_s, clock.now_s()};
  }
};

class SimulatedPulses : public Load {
 public:
  explicit SimulatedPulses(RecorderBench& bench) : bench_(bench) {}

  void start() override {}
  void wait() override { bench_.draw(300, 0.001); }

 private:
  RecorderBench& bench_;
};

TEST(Recording, ThePreparationIsLeftOutOfAProfile) {
  RecorderBench bench;
  const auto profiles = profile_recorded(
      bench.recorder, {.work = [&] { return bench.draw(300, 0.1); }, .reset = [&] { bench.draw(1000, 0.1); }});
  EXPECT_NEAR(profiles.at(0).energy_j.value(), 30, 0.3);
  EXPECT_NEAR(profiles.at(0).idle_w.value(), SimulatedDevice::kIdleW, 0.7);
}

TEST(Recording, AReadingThatWasHeldUpDoesNotBringThePreparationIn) {
  RecorderBench bench;
  bench.clock.sleep_for_s(0.5);
  const double pause_s = bench.clock.now_s();
  bench.draw(1000, 0.3);
  bench.card->meanwhile = [&] {
    bench.clock.time.sleep_for_s(0.3);
    bench.recorder.drop_since(pause_s);
    bench.clock.time.sleep_for_s(0.1);
  };
  bench.recorder.poll();
  bench.clock.sleep_for_s(0.5);
  const std::vector<PowerSample> samples = bench.recorder.finish().at(0);
  EXPECT_GT(samples.back().t_s, pause_s + 1);
  EXPECT_EQ(std::ranges::max(samples, {}, &PowerSample::power_w).power_w, SimulatedDevice::kIdleW);
}

TEST(Recording, ACalibrationReplacesTheTableForItsBoard) {
  RecorderBench bench;
  std::vector<Gpu> gpus{bench.card->gpu(), bench.card->gpu()};
  gpus[1].uuid = "GPU-another";
  bench.card->sensors.timing = {0.05, 0.03};
  SimulatedPulses load(bench);
  const auto folder = std::filesystem::path(testing::TempDir()) / fmt::format("wattune-calibration-{}", getpid());
  Store store(folder / "results.db");
  const SensorFit fit = calibrate_recorded(bench.recorder, load, 8, store);
  EXPECT_NEAR(fit.timing.period_s, 0.05, 0.0005);
  EXPECT_NEAR(fit.timing.window_s, 0.03, 0.001);
  EXPECT_EQ(fit.timing.lag_s, 0);

  apply_calibration(gpus, store.documents(Document::kSensor).at(0));
  EXPECT_NEAR(gpus[0].sensors.timing.window_s, fit.timing.window_s, 1e-6);
  EXPECT_EQ(gpus[1].sensors.timing.window_s, 0.025);
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace wattune
