// How well and how fast a profile is solved for, behind simulated sensors, beside folding alone.
#include <fmt/core.h>

#include <chrono>

#include "../tests/profile/simulated_sensor.hpp"
#include "profile/update_clock.hpp"

namespace {

using namespace wattune;
using namespace wattune::simulated_sensor;

constexpr int kSeeds = 10;

// The mean update in each 5 ms of the run. Updates are moved back by the sensor's mean age, to be fair to it.
std::vector<ProfilePoint> fold(const PowerRecording& recording, const SensorTiming& timing, double run_s) {
  const int bins = run_s / 0.005;
  std::vector<double> sums(bins), counts(bins);
  for (const PowerSample& update : find_updates(recording.samples, timing.period_s).readings) {
    const double t_s = update.t_s - timing.window_s / 2 - timing.lag_s;
    const auto run = std::ranges::upper_bound(recording.runs, t_s, {}, &MarkedRun::end_s);
    if (run == recording.runs.end() || t_s < run->start_s) continue;
    const int bin = (t_s - run->start_s) / (run->end_s - run->start_s) * bins;
    sums[bin] += update.power_w, ++counts[bin];
  }
  std::vector<ProfilePoint> points;
  for (int bin = 0; bin < bins; ++bin)
    if (counts[bin] > 0) points.push_back({(bin + 0.5) * run_s / bins, sums[bin] / counts[bin]});
  return points;
}

void print_accuracy(const Sensor& sensor) {
  const Workload work;
  double folded = 0, solved = 0, covered = 0, resolution_s = 0, worst_energy = 0;
  int energies_covered = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const PowerRecording recording = record(repeat(work, seed), sensor, seed);
    const PowerProfile profile = reconstruct_profile(recording, sensor.belief());
    folded += shape_error(fold(recording, sensor.timing, profile.run_s), work) / kSeeds;
    solved += shape_error(profile.points, work) / kSeeds;
    covered += band_coverage(profile.points, work) / kSeeds;
    resolution_s += profile.resolution_s.value_or(profile.run_s) / kSeeds;
    const double off_j = std::abs(profile.energy_j.value_or(0) - work.energy_j());
    worst_energy = std::max(worst_energy, off_j / work.energy_j());
    energies_covered += off_j <= profile.energy_error_j.value_or(0);
  }
  fmt::print("| {} | {:.1f}% | {:.1f}% | {:.0f}% | {:.0f} ms | {:.2f}% | {} of {} |\n", sensor.name, 100 * folded,
             100 * solved, 100 * covered, 1e3 * resolution_s, 100 * worst_energy, energies_covered, kSeeds);
}

void print_phase_accuracy(const Sensor& sensor) {
  const Workload work{.marked = true};
  fmt::print("| {} |", sensor.name);
  for (const bool late : {false, true}) {
    int covered = 0;
    for (int seed = 0; seed < kSeeds; ++seed) {
      const Timeline timeline = late ? with_late_marks(repeat(work, seed)) : repeat(work, seed);
      const PowerProfile profile = reconstruct_profile(record(timeline, sensor, seed), sensor.belief());
      for (std::size_t i = 0; i < work.phases.size(); ++i) {
        const auto [seconds, watts] = work.phases[i];
        const PhaseEnergy& phase = profile.phases.at(i);
        covered += std::abs(phase.energy_j.value_or(0) - seconds * watts) <= phase.energy_error_j.value_or(0);
      }
    }
    fmt::print(" {} of {} |", covered, kSeeds * work.phases.size());
  }
  fmt::print("\n");
}

void print_speed(const Sensor& sensor) {
  fmt::print("| {} |", sensor.name);
  for (const int updates : {10'000, 100'000}) {
    const PowerRecording recording = record(repeat({.duration_s = updates * sensor.timing.period_s}, 1), sensor, 1);
    const auto start = std::chrono::steady_clock::now();
    reconstruct_profile(recording, sensor.belief());
    fmt::print(" {:.2f} s |", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  fmt::print("\n");
}

}  // namespace

int main() {
  fmt::print(
      "| Sensor | Shape error, folding alone | Shape error, solved | Band covers | Resolution | Worst energy error | "
      "Energy within its error |\n|---|---|---|---|---|---|---|\n");
  for (const Sensor& sensor : kSensors) print_accuracy(sensor);
  fmt::print("\n| Sensor | Phases within their error | With a mark 30 ms late in every eighth run |\n|---|---|---|\n");
  for (const Sensor& sensor : kSensors) print_phase_accuracy(sensor);
  fmt::print("\n| Sensor | 10,000 updates | 100,000 updates |\n|---|---|---|\n");
  for (const Sensor& sensor : {kHopper, kK20}) print_speed(sensor);
}
