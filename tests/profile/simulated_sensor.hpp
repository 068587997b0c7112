#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "base/power_profile.hpp"
#include "profile/reconstruction.hpp"

namespace wattune::simulated_sensor {

constexpr double kIdleW = 70;

struct Stretch {
  double seconds = 0, watts = 0;
};

struct Sensor {
  std::string name;
  SensorTiming timing;
  double noise_w = 1, delay_s = 0, poll_s = 0.002;
  double wander_s = 0;  // how far the update clock strays from a regular one

  SensorBelief belief() const { return {timing.period_s, timing.window_s, timing.lag_s}; }
};

inline const Sensor kHopper{"H100, A100", {0.1, 0.025, 0}}, kTuring{"Turing, Ampere, Ada", {0.1, 0.1, 0}},
    kPascal{"Volta, Pascal", {0.02, 0.01, 0}}, kAverage{"1 s average", {0.1, 1, 0}}, kK40{"K40m", {0.015, 0, 0.055}},
    kK20{"K20", {0.015, 0, 0.845}};
inline const std::vector<Sensor> kSensors{kHopper, kTuring, kPascal, kAverage, kK40, kK20};

// True power over time, and the runs in it.
struct Timeline {
  std::vector<double> ends_s{0}, watts{kIdleW};
  std::vector<MarkedRun> runs;

  double now_s() const { return ends_s.back(); }
  void add(Stretch stretch) { ends_s.push_back(now_s() + stretch.seconds), watts.push_back(stretch.watts); }

  double seen_by(const SensorTiming& timing, double t_s) const {
    const auto share_before = [&](double then_s) {
      const double age_s = std::max(t_s - then_s, 0.0);
      return timing.lag_s > 0 ? std::exp(-age_s / timing.lag_s) : std::max(1 - age_s / timing.window_s, 0.0);
    };
    double power_w = kIdleW;
    const auto oldest = std::ranges::lower_bound(ends_s, t_s - timing.window_s - 10 * timing.lag_s) - ends_s.begin();
    for (std::size_t i = std::max<std::size_t>(oldest, 1); i < ends_s.size() && ends_s[i - 1] < t_s; ++i)
      power_w += (watts[i] - kIdleW) * (share_before(ends_s[i]) - share_before(ends_s[i - 1]));
    return power_w;
  }
};

struct Workload {
  std::vector<Stretch> phases{{0.06, 150}, {0.04, 370}, {0.08, 250}};
  double duration_s = 40, longest_gap_s = 0.1;
  double launch_s = 0.001;  // idle, inside the marks, at each end
  double stretch = 0;       // each phase's length varies by up to this share
  double tail_w = 0;        // above idle, fading during the gap
  bool marked = false;

  double power_at(double t_s) const {
    if ((t_s -= launch_s) < 0) return kIdleW;
    for (const Stretch& phase : phases)
      if ((t_s -= phase.seconds) < 0) return phase.watts;
    return kIdleW;
  }

  double energy_j() const {
    double joules = 2 * launch_s * kIdleW;
    for (const Stretch& phase : phases) joules += phase.seconds * phase.watts;
    return joules;
  }
};

inline Timeline repeat(const Workload& work, unsigned seed) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  Timeline timeline;
  timeline.add({between(1, 1.1), kIdleW});
  const double end_s = timeline.now_s() + work.duration_s;
  do {
    MarkedRun run{timeline.now_s()};
    timeline.add({work.launch_s * between(0.6, 1.4), kIdleW});
    for (const Stretch& phase : work.phases) {
      if (work.marked) run.phases.push_back({std::to_string(run.phases.size()), timeline.now_s()});
      timeline.add({phase.seconds * (1 + work.stretch * between(-1, 1)), phase.watts});
    }
    timeline.add({work.launch_s * between(0.6, 1.4), kIdleW});
    run.end_s = timeline.now_s();
    timeline.runs.push_back(run);
    double gap_s = work.longest_gap_s * between(0, 1);
    for (double tail_w = work.tail_w; tail_w > 1 && gap_s > 0.005; tail_w *= 0.85, gap_s -= 0.005)
      timeline.add({0.005, kIdleW + tail_w});
    timeline.add({gap_s, kIdleW});
  } while (timeline.now_s() < end_s);
  timeline.add({1, kIdleW});
  return timeline;
}

// A host that stalls notices a mark late: here the second of every eighth run.
inline Timeline with_late_marks(Timeline timeline) {
  for (std::size_t i = 0; i < timeline.runs.size(); i += 8) timeline.runs[i].phases.at(1).start_s += 0.03;
  return timeline;
}

// Polls jitter, and now and then stall.
inline PowerRecording record(const Timeline& timeline, const Sensor& sensor, unsigned seed) {
  std::mt19937 random(seed + 1000);
  std::uniform_real_distribution<double> uniform;
  std::normal_distribution<double> normal;
  PowerRecording recording{{}, timeline.runs};
  const double period_s = sensor.timing.period_s * 1.003;
  const auto strayed = [&](double t_s) { return t_s + sensor.wander_s * std::sin(t_s / 4); };
  double next_s = -period_s * uniform(random), reading_w = kIdleW;
  for (double t_s = 0; t_s < timeline.now_s(); t_s += sensor.poll_s * (0.85 + 0.3 * uniform(random))) {
    if (uniform(random) < 0.001) t_s += 0.05;
    for (; strayed(next_s) <= t_s; next_s += period_s)
      reading_w = timeline.seen_by(sensor.timing, strayed(next_s) - sensor.delay_s) + sensor.noise_w * normal(random);
    recording.samples.push_back({t_s, std::round(reading_w * 100) / 100});
  }
  return recording;
}

// Mean absolute error over mean power.
inline double shape_error(const std::vector<ProfilePoint>& points, const Workload& work) {
  double error_w = 0, total_w = 0;
  for (const ProfilePoint& point : points)
    error_w += std::abs(point.power_w - work.power_at(point.t_s)), total_w += work.power_at(point.t_s);
  return points.empty() ? 1 : error_w / total_w;
}

inline double band_coverage(const std::vector<ProfilePoint>& points, const Workload& work) {
  double covered = 0;
  for (const ProfilePoint& point : points)
    covered += point.low_w <= work.power_at(point.t_s) && work.power_at(point.t_s) <= point.high_w;
  return points.empty() ? 0 : covered / points.size();
}

}  // namespace wattune::simulated_sensor
