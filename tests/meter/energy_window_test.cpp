#include "meter/energy_window.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace wattune {
namespace {

// Idle, then some phases of random length and power from t = 10 s, then idle again.
class RandomLoad {
 public:
  RandomLoad(std::mt19937& random, double longest_phase_s) {
    for (int phase = 0; phase < 4; ++phase) {
      edges_s_.push_back(edges_s_.back() + std::uniform_real_distribution(0.1, 1.0)(random) * longest_phase_s);
      watts_.push_back(std::uniform_real_distribution(100.0, 600.0)(random));
    }
  }
  double start_s() const { return edges_s_.front(); }
  double end_s() const { return edges_s_.back(); }

  double joules_until(double t_s) const {
    double joules = kIdleW * t_s;
    for (std::size_t i = 0; i < watts_.size(); ++i) {
      joules += (watts_[i] - kIdleW) * (std::clamp(t_s, edges_s_[i], edges_s_[i + 1]) - edges_s_[i]);
    }
    return joules;
  }

 private:
  static constexpr double kIdleW = 70;
  std::vector<double> edges_s_{10};
  std::vector<double> watts_;
};

GpuReading measure(const RandomLoad& load, const Sensors& sensors, double phase_s) {
  const SensorTiming& timing = sensors.timing;
  EnergyWindow window(sensors, load.start_s());
  for (int poll = 0; !window.settled(); ++poll) {
    const double t_s = load.start_s() - 0.3 + 0.004 * poll;
    if (t_s > load.end_s()) window.close(load.end_s());
    const double update_s = phase_s + std::floor((t_s - phase_s) / timing.period_s) * timing.period_s;
    const double joules = load.joules_until(update_s);
    window.add({t_s, sensors.has_counter ? std::optional(joules) : std::nullopt,
                (joules - load.joules_until(update_s - timing.window_s)) / timing.window_s});
  }
  GpuReading reading;
  window.fill(reading);
  return reading;
}

TEST(EnergyWindow, TheTruthLiesWithinTheStatedErrorAtAnySensorPhase) {
  std::mt19937 random(1);
  int known = 0, outside = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::array<SensorTiming, 4> timings{{{0.1, 0.025}, {0.1, 0.1}, {0.02, 0.01}, {0.1, 1}}};
    const Sensors sensors{round % 3 != 0, true, true, timings.at(round % 4)};
    const RandomLoad load(random, round % 5 == 0 ? 0.01 : 0.8);
    const GpuReading reading = measure(load, sensors, std::uniform_real_distribution(0.0, 0.1)(random));
    if (!reading.energy_j) {
      EXPECT_LT(load.end_s() - load.start_s(), 1);
      continue;
    }
    const double truth_j = load.joules_until(load.end_s()) - load.joules_until(load.start_s());
    EXPECT_GT(reading.energy_j, 0);
    ++known;
    outside += std::abs(*reading.energy_j - truth_j) > reading.energy_error_j ? 1 : 0;
  }
  EXPECT_GT(known, 2500);
  EXPECT_LE(outside, known / 200);
}

}  // namespace
}  // namespace wattune
