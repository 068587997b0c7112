#include "profile/reconstruction.hpp"

#include <algorithm>
#include <cmath>

#include "profile/resolution.hpp"
#include "profile/response_search.hpp"
#include "profile/solved_run.hpp"
#include "profile/usable_recording.hpp"

namespace wattune {
namespace {

constexpr double kNarrowestBinS = 0.001;
constexpr int kFewestBins = 16, kMostBins = 160, kMostSearchBins = 80;
constexpr std::size_t kMostSearchUpdates = 600;

std::optional<double> if_plausible(std::optional<double> seconds) {
  return seconds && *seconds > 1e-5 && *seconds < 1e3 ? seconds : std::nullopt;
}

// Long before and after the runs, the GPU may be doing anything.
void keep_near_runs(std::vector<PowerSample>& readings, const RunLayout& layout, double margin_s) {
  const auto far = [&](const PowerSample& reading) {
    return reading.t_s < layout.runs.front().start_s - margin_s || reading.t_s > layout.runs.back().end_s + margin_s;
  };
  if (!std::ranges::all_of(readings, far)) std::erase_if(readings, far);
}

int bin_count(const RunLayout& layout, const SensorUpdates& updates) {
  const double updates_in_runs = layout.run_s() * (layout.runs.size() - layout.set_aside) / updates.period_s;
  const double wanted = std::min(layout.run_s() / kNarrowestBinS, std::max<double>(updates_in_runs, kFewestBins));
  return std::clamp<double>(std::round(wanted), 1, kMostBins);
}

std::vector<PowerSample> clear_of_runs_set_aside(std::span<const PowerSample> readings, const RunLayout& layout,
                                                 double memory_s) {
  std::vector<PowerSample> clear;
  auto run = layout.runs.begin();
  double remembered_until_s = -HUGE_VAL;
  for (const PowerSample& reading : readings) {
    for (; run != layout.runs.end() && run->start_s < reading.t_s; ++run)
      if (run->set_aside) remembered_until_s = run->end_s + memory_s;
    if (reading.t_s > remembered_until_s) clear.push_back(reading);
  }
  return clear;
}

SensorResponse choose_response(const SensorUpdates& updates, const RunLayout& layout, int bins,
                               const SensorBelief& belief) {
  // A delay would be bent to explain a mark that came late.
  const double memory_s =
      if_plausible(belief.window_s).value_or(updates.period_s) + 3 * if_plausible(belief.lag_s).value_or(0);
  const std::vector<PowerSample> clear = clear_of_runs_set_aside(updates.readings, layout, memory_s);
  std::vector<PowerSample> some;
  // Taken in stretches, since a lag's shares cost as much for the updates skipped as for those used.
  const std::size_t stride = 1 + clear.size() / kMostSearchUpdates;
  for (std::size_t i = 0; i < clear.size(); ++i)
    if (i / 100 % stride == 0) some.push_back(clear[i]);
  const ResponseCost cost = [&](const SensorResponse& response) {
    return smooth_fit_cost(gather_equations(some, layout, {std::min(bins, kMostSearchBins)}, response));
  };
  if (const auto lag_s = if_plausible(belief.lag_s)) return fit_delay(cost, {.lag_s = *lag_s}).response;
  if (const auto window_s = if_plausible(belief.window_s)) return fit_delay(cost, {.window_s = *window_s}).response;

  constexpr double kConvincingGain = 25;
  constexpr std::size_t kFewestRuns = 5;
  const ScoredResponse assumed = fit_delay(cost, {.window_s = updates.period_s});
  // With few edges, the GPU's own ramps would pass for the sensor's.
  if (layout.runs.size() < kFewestRuns) return assumed.response;
  const ScoredResponse fitted = fit_response(cost);
  return fitted.cost < assumed.cost - kConvincingGain ? fitted.response : assumed.response;
}

// What the solver cannot know of its own error: edges that fell between two windows, and, where the shape is lost,
// parts of the run at which the penalty only guessed.
double unseen_energy_j(const PowerProfile& profile, const UpdateEquations& equations, const LevelFit& fit) {
  const int bins = equations.levels.bins, parts = std::min(bins, 8);
  const double blind_s = profile.sensor.lag_s > 0 ? 0 : profile.sensor.period_s - profile.sensor.window_s;
  const double edge_w = fit.levels_w.head(bins).maxCoeff() - fit.levels_w[equations.levels.idle()];
  const double edges_j = edge_w * std::clamp(blind_s, 0.0, profile.run_s) / profile.runs;
  if (profile.resolution_s) return edges_j;
  const double variance = std::max(covariance_of_parts(equations, fit.noise_w, parts).sum(), 0.0);
  return std::hypot(edges_j, kDeviationsFor95 * profile.run_s / parts * std::sqrt(variance));
}

// Updates of unknown age confuse a run's ends with the gaps around it.
double mistimed_energy_j(const SensorUpdates& updates, const RunLayout& layout, double above_idle_w) {
  if (updates.clock_found) return 0;
  double busy_s = 0;
  for (const AlignedRun& run : layout.runs) busy_s += run.end_s - run.start_s;
  const double gap_s = (layout.runs.back().end_s - layout.runs.front().start_s - busy_s) / layout.runs.size();
  return std::abs(above_idle_w) * std::min({updates.time_error_s / 2, gap_s, layout.run_s()});
}

std::optional<double> idle_if_seen(const LevelFit& fit, const UpdateEquations& equations) {
  const int idle = equations.levels.idle();
  if (!(fit.covariance(idle, idle) < std::pow(0.1 * equations.scale_w, 2)) || fit.levels_w[idle] < 0) return {};
  return fit.levels_w[idle];
}

PowerProfile solve_profile(const SensorUpdates& updates, const RunLayout& layout, const SensorBelief& belief) {
  const PowerLevels levels{bin_count(layout, updates)};
  const SensorResponse response = choose_response(updates, layout, levels.bins, belief);
  const UpdateEquations equations = gather_equations(updates.readings, layout, levels, response);
  const LevelFit fit = solve_levels(equations);
  const Resolution resolution = find_resolution(updates, layout, response, equations, fit);
  const SolvedRun run{fit, levels.bins, layout.run_s() / levels.bins, resolution.seconds.value_or(0),
                      drift_inflation(updates.readings, layout, levels, response, fit.levels_w)};

  PowerProfile profile;
  profile.sensor = {updates.period_s, response.window_s, response.lag_s};
  if (resolution.hiding_window_s && !belief.lag_s) profile.sensor = {updates.period_s, *resolution.hiding_window_s, 0};
  profile.runs = layout.runs.size() - layout.set_aside;
  profile.updates = updates.readings.size();
  profile.run_s = layout.run_s();
  profile.idle_w = idle_if_seen(fit, equations);
  profile.resolution_s = resolution.seconds;
  profile.why_unresolved = resolution.why_none;
  profile.phases = layout.phases;
  if (resolution.seconds) {
    profile.points = run.points();
    profile.peak_w = run.peak_w();
    for (PhaseEnergy& phase : profile.phases)
      phase = run.with_energy(phase, run.error_at_mark_j(phase.start_s) + run.error_at_mark_j(phase.end_s));
  }
  const double above_idle_w = fit.levels_w.head(levels.bins).mean() - fit.levels_w[levels.idle()];
  const double least_error_j =
      std::hypot(unseen_energy_j(profile, equations, fit), mistimed_energy_j(updates, layout, above_idle_w));
  const PhaseEnergy whole = run.with_energy({.end_s = profile.run_s}, least_error_j);
  profile.energy_j = whole.energy_j;
  profile.energy_error_j = whole.energy_error_j;
  return profile;
}

// Stalled runs spoil a shape. Where none can be had without them, they count towards the mean energy.
PowerProfile solve_steady_runs_or_all(const SensorUpdates& updates, const RunLayout& all, const SensorBelief& belief) {
  const RunLayout steady = without_stalled_runs(all);
  PowerProfile profile = solve_profile(updates, steady, belief);
  if (steady.set_aside == all.set_aside) return profile;
  if (!profile.resolution_s) return solve_profile(updates, all, belief);
  // Their extra time may have been work.
  if (profile.energy_error_j)
    *profile.energy_error_j += profile.energy_j.value() * std::abs(all.run_s() / steady.run_s() - 1);
  return profile;
}

}  // namespace

PowerProfile reconstruct_profile(const PowerRecording& recording, const SensorBelief& belief) {
  const PowerRecording usable = usable_part(recording);
  const RunLayout layout = align_runs(usable.runs);
  SensorUpdates updates = find_updates(usable.samples, if_plausible(belief.period_s));
  keep_near_runs(updates.readings, layout, 2 + 3 * if_plausible(belief.lag_s).value_or(0));
  PowerProfile profile = solve_steady_runs_or_all(updates, layout, belief);
  profile.runs_set_aside = recording.runs.size() - profile.runs;
  return profile;
}

}  // namespace wattune
