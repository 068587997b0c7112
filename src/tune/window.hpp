#pragma once

#include <optional>

#include "base/measurement.hpp"
#include "tune/work_signal.hpp"

namespace wattune {

// Stores keep these names with each run.
enum class Phase { warm_up, baseline, search, confirm, hold };
inline constexpr Names<Phase, 5> kPhaseNames{"a phase", {"warm_up", "baseline", "search", "confirm", "hold"}};

// One stretch of work at one setting: a whole run, or some steps of a loop.
struct Window {
  Phase phase = Phase::baseline;
  Measurement run;   // its times and energies are those of one unit of work
  double steps = 1;  // how many independent pieces they are the mean of

  // Only in a live job.
  double measured_s = 0;   // the length of those steps
  double held_s = 0;       // all the time spent at the setting since the last window
  bool disturbed = false;  // the driver saw a pause in it, or the job was suspended
  WorkSignal signal;
};

// Time grows no faster than a clock falls, so this is the most by which `setting` can slow a job. It is unknown where
// the two differ in anything but lower clocks.
std::optional<double> clock_bound(const Setting& setting, const Setting& as_found);

// The same for any knobs, with a generous guess for a power limit.
double worst_slowdown_at(const Setting& setting, const Setting& as_found);

}  // namespace wattune
