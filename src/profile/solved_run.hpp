#pragma once

#include "profile/level_solver.hpp"

namespace wattune {

constexpr double kDeviationsFor95 = 2;

// Reads points and energies, with their errors, off the fitted levels.
struct SolvedRun {
  const LevelFit& fit;
  int bins = 0;
  double bin_s = 0, resolution_s = 0;
  double drift_inflation = 1;

  std::vector<ProfilePoint> points() const;

  // The highest mean over a resolved stretch, since a single bin may be noise.
  double peak_w() const;

  // Leaves the energy unknown where its error would be half as large.
  PhaseEnergy with_energy(PhaseEnergy phase, double least_error_j) const;

  // Power may jump at a mark, and the fitted edge may be a little off it.
  double error_at_mark_j(double t_s) const;
};

}  // namespace wattune
