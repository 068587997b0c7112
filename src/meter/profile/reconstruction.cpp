#include "meter/profile/reconstruction.hpp"

#include <algorithm>
#include <cmath>

#include "meter/profile/resolution.hpp"
#include "meter/profile/response_search.hpp"
#include "meter/profile/usable_recording.hpp"

namespace wattune {
namespace {

constexpr double kNarrowestBinS = 0.001;
constexpr int kFewestBins = 16, kMostBins = 160, kMostSearchBins = 40;
constexpr std::size_t kMostSearchUpdates = 600;
constexpr double kDeviationsFor95 = 2;
constexpr double kLargestUsefulError = 0.5;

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

SensorResponse choose_response(const SensorUpdates& updates, const RunLayout& layout, int bins,
                               const SensorBelief& belief) {
  std::vector<PowerSample> some;
  // Taken in stretches, since a lag's shares cost as much for the updates skipped as for those used.
  const std::size_t stride = 1 + updates.readings.size() / kMostSearchUpdates;
  for (std::size_t i = 0; i < updates.readings.size(); ++i)
    if (i / 100 % stride == 0) some.push_back(updates.readings[i]);
  const ResponseCost cost = [&](const SensorResponse& response) {
    return smooth_fit_cost(gather_equations(some, layout, {std::min(bins, kMostSearchBins)}, response));
  };
  if (const auto lag_s = if_plausible(belief.lag_s)) return fit_delay(cost, {.lag_s = *lag_s}).response;
  if (const auto window_s = if_plausible(belief.window_s)) return fit_delay(cost, {.window_s = *window_s}).response;

  constexpr double kConvincingGain = 25;
  const ScoredResponse assumed = fit_delay(cost, {.window_s = updates.period_s}), fitted = fit_response(cost);
  return fitted.cost < assumed.cost - kConvincingGain ? fitted.response : assumed.response;
}

// Turns fitted levels into points and energies, with their errors.
struct ProfileReader {
  const LevelFit& fit;
  int bins;
  double bin_s;
  double time_error_s;
  double inflation;  // of standard deviations, for drift

  double level_at(double t_s) const { return fit.levels_w[std::clamp<double>(t_s / bin_s, 0, bins - 1)]; }

  // An edge may be a little off in time, so the band also spans the power just before and after.
  ProfilePoint point(int bin) const {
    const double t_s = (bin + 0.5) * bin_s, reach_s = std::max(time_error_s, bin_s);
    const double power_w = fit.levels_w[bin],
                 error_w = kDeviationsFor95 * std::sqrt(std::max(fit.covariance(bin, bin), 0.0));
    const auto [low_w, high_w] = std::minmax({level_at(t_s - reach_s), power_w, level_at(t_s + reach_s)});
    return {t_s, std::max(power_w, 0.0), std::max(power_w - std::hypot(error_w, power_w - low_w), 0.0),
            std::max(power_w + std::hypot(error_w, high_w - power_w), 0.0)};
  }

  void fill_energy(PhaseEnergy& phase, double least_error_j) const {
    Eigen::VectorXd seconds(bins);
    for (int bin = 0; bin < bins; ++bin)
      seconds[bin] = std::max(std::min(phase.end_s, (bin + 1) * bin_s) - std::max(phase.start_s, bin * bin_s), 0.0);
    const double energy_j = seconds.dot(fit.levels_w.head(bins));
    const double error_j = std::max(kDeviationsFor95 * inflation * fit.deviation(seconds), least_error_j);
    if (error_j < kLargestUsefulError * energy_j) phase.energy_j = energy_j, phase.energy_error_j = error_j;
  }

  // A bin that straddles a mark is shared out evenly, though the power may jump there.
  double error_at_mark_j(double t_s) const {
    const double reach_s = std::max(time_error_s, bin_s);
    return std::abs(level_at(t_s + reach_s) - level_at(t_s - reach_s)) * reach_s / 2;
  }
};

std::optional<double> idle_if_seen(const LevelFit& fit, const UpdateEquations& equations) {
  const int idle = equations.levels.idle();
  if (!(fit.covariance(idle, idle) < std::pow(0.1 * equations.scale_w, 2)) || fit.levels_w[idle] < 0) return {};
  return fit.levels_w[idle];
}

// The highest mean over a resolved stretch, since a single bin may be noise.
double peak_of(const LevelFit& fit, int bins, double resolution_in_bins) {
  const int width = std::clamp<int>(std::lround(resolution_in_bins), 1, bins);
  double peak_w = 0;
  for (int bin = 0; bin + width <= bins; ++bin) peak_w = std::max(peak_w, fit.levels_w.segment(bin, width).mean());
  return peak_w;
}

}  // namespace

PowerProfile reconstruct_profile(const PowerRecording& recording, const SensorBelief& belief) {
  const PowerRecording usable = usable_part(recording);
  const RunLayout layout = align_runs(usable.runs);
  SensorUpdates updates = find_updates(usable.samples, if_plausible(belief.period_s));
  keep_near_runs(updates.readings, layout, 2 + 3 * if_plausible(belief.lag_s).value_or(0));

  const PowerLevels levels{bin_count(layout, updates)};
  const SensorResponse response = choose_response(updates, layout, levels.bins, belief);
  const UpdateEquations equations = gather_equations(updates.readings, layout, levels, response);
  const LevelFit fit = solve_levels(equations);
  const Resolution resolution = find_resolution(updates, layout, response, equations, fit);
  const ProfileReader reader{fit, levels.bins, layout.run_s() / levels.bins, updates.time_error_s,
                             std::sqrt(drift_inflation(updates.readings, layout, levels, response, fit.levels_w))};

  PowerProfile profile;
  profile.sensor = {updates.period_s, response.window_s, response.lag_s};
  profile.runs = layout.runs.size() - layout.set_aside;
  profile.runs_set_aside = recording.runs.size() - profile.runs;
  profile.updates = updates.readings.size();
  profile.run_s = layout.run_s();
  profile.idle_w = idle_if_seen(fit, equations);
  profile.resolution_s = resolution.seconds;
  profile.why_unresolved = resolution.why_none;
  profile.phases = layout.phases;

  double unseen_j = 0;
  if (resolution.seconds) {
    for (int bin = 0; bin < levels.bins; ++bin) profile.points.push_back(reader.point(bin));
    profile.peak_w = peak_of(fit, levels.bins, *resolution.seconds / reader.bin_s);
    for (PhaseEnergy& phase : profile.phases)
      reader.fill_energy(phase, reader.error_at_mark_j(phase.start_s) + reader.error_at_mark_j(phase.end_s));
  } else {
    // Parts of the run may have gone unseen, and the penalty's guess at them must not count as knowledge.
    const int parts = std::min(levels.bins, 8);
    unseen_j = kDeviationsFor95 * layout.run_s() / parts *
               std::sqrt(std::max(covariance_of_parts(equations, fit.noise_w, parts).sum(), 0.0));
  }
  PhaseEnergy whole{.end_s = layout.run_s()};
  reader.fill_energy(whole, unseen_j);
  profile.energy_j = whole.energy_j;
  profile.energy_error_j = whole.energy_error_j;
  return profile;
}

}  // namespace wattune
