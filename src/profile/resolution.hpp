#pragma once

#include "profile/level_solver.hpp"
#include "profile/update_clock.hpp"

namespace wattune {

// Either the shortest stretch whose mean power the updates pin down, or the cause and remedy of there being none.
struct Resolution {
  std::optional<double> seconds;
  std::string why_none;
  std::optional<double> hiding_window_s;  // where the cause is that the sensor averages the runs away
};

Resolution find_resolution(const SensorUpdates& updates, const RunLayout& layout, SensorResponse response,
                           const UpdateEquations& equations, const LevelFit& fit);

}  // namespace wattune
