#pragma once

#include <span>
#include <vector>

#include "base/power_profile.hpp"
#include "base/power_recording.hpp"

namespace wattune {

struct AlignedRun {
  double start_s = 0, end_s = 0;
  bool set_aside = false;
  std::vector<double> knots_s;  // when this run reached each of the mean run's knots; empty if it did something else
};

// Maps every run onto the mean run, by stretching it evenly between knots: its start, its phase marks and its end.
struct RunLayout {
  std::vector<AlignedRun> runs;
  std::vector<double> knots_s;  // of the mean run, from 0
  std::vector<PhaseEnergy> phases;
  std::size_t set_aside = 0;

  double run_s() const { return knots_s.back(); }
};

// Needs one run. A run far from the usual length did something else, and is set aside.
RunLayout align_runs(std::span<const MarkedRun> runs);

// Also sets aside each run in which a phase was unusually long or short. When the host stalls, the GPU idles or a mark
// comes late, and stretching such a run puts its edges in the wrong place.
RunLayout without_stalled_runs(const RunLayout& layout);

}  // namespace wattune
