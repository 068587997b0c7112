#include "profile/solved_run.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr double kLeastEnergyError = 0.002, kLargestEnergyError = 0.5;

double level_at(const SolvedRun& run, double t_s) {
  return run.fit.levels_w[static_cast<int>(std::clamp<double>(t_s / run.bin_s, 0, run.bins - 1))];
}

double edge_error_s(const SolvedRun& run) { return std::max(run.resolution_s / 2, run.bin_s); }

}  // namespace

std::vector<ProfilePoint> SolvedRun::points() const {
  std::vector<ProfilePoint> points;
  for (int bin = 0; bin < bins; ++bin) {
    const double t_s = (bin + 0.5) * bin_s, power_w = fit.levels_w[bin];
    const double error_w = kDeviationsFor95 * std::sqrt(std::max(fit.covariance(bin, bin), 0.0));
    // An edge may be a little off in time, so the band also spans the power just before and after.
    const auto [low_w, high_w] =
        std::minmax({level_at(*this, t_s - edge_error_s(*this)), power_w, level_at(*this, t_s + edge_error_s(*this))});
    points.push_back({t_s, std::max(power_w, 0.0), std::max(power_w - std::hypot(error_w, power_w - low_w), 0.0),
                      std::max(power_w + std::hypot(error_w, high_w - power_w), 0.0)});
  }
  return points;
}

double SolvedRun::peak_w() const {
  const int width = std::clamp<int>(std::lround(resolution_s / bin_s), 1, bins);
  double peak = 0;
  for (int bin = 0; bin + width <= bins; ++bin) peak = std::max(peak, fit.levels_w.segment(bin, width).mean());
  return peak;
}

PhaseEnergy SolvedRun::with_energy(PhaseEnergy phase, double least_error_j) const {
  Eigen::VectorXd seconds(bins);
  for (int bin = 0; bin < bins; ++bin)
    seconds[bin] = std::max(std::min(phase.end_s, (bin + 1) * bin_s) - std::max(phase.start_s, bin * bin_s), 0.0);
  const double energy_j = seconds.dot(fit.levels_w.head(bins));
  const double error_j = std::max({kDeviationsFor95 * std::sqrt(drift_inflation) * fit.deviation(seconds),
                                   least_error_j, kLeastEnergyError * energy_j});
  if (error_j < kLargestEnergyError * energy_j) phase.energy_j = energy_j, phase.energy_error_j = error_j;
  return phase;
}

double SolvedRun::error_at_mark_j(double t_s) const {
  const auto level_or_idle = [&](double at_s) {
    return at_s >= 0 && at_s < bins * bin_s ? level_at(*this, at_s) : fit.levels_w[PowerLevels{bins}.idle()];
  };
  const double doubt_s = std::max(edge_error_s(*this) / 2, kTimingDoubtS);
  return std::abs(level_or_idle(t_s + 2 * doubt_s) - level_or_idle(t_s - 2 * doubt_s)) * doubt_s;
}

}  // namespace wattune
