#pragma once

#include "base/goal.hpp"
#include "base/recording.hpp"
#include "tune/search/parameters/point_index.hpp"

namespace wattune {

// Another device's recording, moved onto the values of the space being searched.
struct PriorShares {
  std::vector<bool> named;                // the parameters that the recording has; the others' indices are 0
  std::map<ValueIndices, double> shares;  // of that device's best performance
};

// A number goes to the nearest value, and a knob to the nearest share of its highest value. Rows with text that the
// space lacks are dropped. A recording without energy is judged by its times.
PriorShares prior_shares(const PointIndex& index, const Recording& recording, Goal goal);

}  // namespace wattune
