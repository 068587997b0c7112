#include "profile/resolution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr int kFewestParts = 4;
constexpr double kResolvedDeviation = 0.06;  // of mean power

// Repeats of about the window's length, or shorter, average to a flat line.
bool window_hides_repeats(const RunLayout& layout, double window_s) {
  std::size_t pauses = 0;
  for (std::size_t i = 1; i < layout.runs.size(); ++i)
    pauses += layout.runs[i].start_s - layout.runs[i - 1].end_s > 0.1 * layout.run_s();
  return window_s > 0.8 * layout.run_s() && layout.runs.size() > 1 && 10 * pauses < layout.runs.size();
}

// Whether the runs all start in one part of the sensor's period.
bool locked_to_sensor(const SensorUpdates& updates, const RunLayout& layout) {
  std::vector<double> phases;
  for (const AlignedRun& run : layout.runs)
    if (const auto next = std::ranges::lower_bound(updates.readings, run.start_s, {}, &PowerSample::t_s);
        next != updates.readings.end())
      phases.push_back(std::fmod((next->t_s - run.start_s) / updates.period_s, 1));
  if (phases.size() < 20) return false;
  std::ranges::sort(phases);
  double widest_gap = phases.front() + 1 - phases.back();
  for (std::size_t i = 1; i < phases.size(); ++i) widest_gap = std::max(widest_gap, phases[i] - phases[i - 1]);
  return widest_gap > 0.3;
}

std::string why_too_coarse(const SensorUpdates& updates, const RunLayout& layout, SensorResponse response) {
  const double period_ms = updates.period_s * 1e3, blur_s = response.window_s + response.lag_s;
  if (layout.run_s() < blur_s / 4 || layout.run_s() < kTimingDoubtS * kFewestParts)
    return fmt::format(
        "a run of {:.3g} ms is too short for a sensor that blurs {:.0f} ms; profile a longer run, or read a faster "
        "sensor",
        layout.run_s() * 1e3, blur_s * 1e3);
  if (!updates.clock_found)
    return "the readings do not show when the sensor updates; poll several times in each of its periods, under a load "
           "that varies";
  if (locked_to_sensor(updates, layout))
    return fmt::format(
        "the runs are locked to the sensor's {:.0f} ms period, so it always sees the same moments; put random gaps of "
        "up to one period between them",
        period_ms);
  return fmt::format(
      "{} updates over {} runs are too few for their noise; record more runs, with random gaps of up to {:.0f} ms",
      updates.readings.size(), layout.runs.size() - layout.set_aside, period_ms);
}

}  // namespace

Resolution find_resolution(const SensorUpdates& updates, const RunLayout& layout, SensorResponse response,
                           const UpdateEquations& equations, const LevelFit& fit) {
  // Back to back, a slow rise in the GPU's own power passes for a lag, so a lag does not rule out the usual window.
  const double window_s = std::max(response.window_s, std::min(2 * response.lag_s, updates.period_s));
  if (window_hides_repeats(layout, window_s))
    return {{},
            fmt::format("runs of {:.3g} ms follow each other back to back, and the sensor's {:.0f} ms window averages "
                        "their shape away; put random gaps of up to {:.0f} ms between them",
                        layout.run_s() * 1e3, window_s * 1e3, std::max(window_s, updates.period_s) * 1e3),
            window_s};

  const int bins = equations.levels.bins;
  const double allowed_w = kResolvedDeviation * std::max(fit.levels_w.head(bins).mean(), equations.scale_w);
  for (int parts = bins; parts >= kFewestParts; parts = parts * 5 / 6) {
    const double part_s = layout.run_s() / parts;
    if (part_s >= std::max(2 * updates.time_error_s, kTimingDoubtS) &&
        covariance_of_parts(equations, fit.noise_w, parts).trace() / parts <= allowed_w * allowed_w)
      return {part_s};
  }
  return {{}, why_too_coarse(updates, layout, response)};
}

}  // namespace wattune
