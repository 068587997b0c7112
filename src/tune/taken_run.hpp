#pragma once

#include <optional>

#include "base/measurement.hpp"

namespace wattune {

// Stores keep these names with each run.
enum class Phase { warm_up, baseline, search, confirm, hold };
inline constexpr Names<Phase, 5> kPhaseNames{"a phase", {"warm_up", "baseline", "search", "confirm", "hold"}};

// One run of a tuning, and what it was for.
struct TakenRun {
  Phase phase = Phase::baseline;
  Measurement run;
  bool was_suspended = false;
};

// Time grows no faster than a clock falls, so this is the most by which `setting` can slow a job. It is unknown where
// the two differ in anything but lower clocks.
std::optional<double> clock_bound(const Setting& setting, const Setting& as_found);

// The same for any knobs, with a generous guess for a power limit.
double worst_slowdown_at(const Setting& setting, const Setting& as_found);

}  // namespace wattune
