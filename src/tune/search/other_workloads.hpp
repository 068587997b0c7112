#pragma once

#include <vector>

#include "base/recording.hpp"
#include "tune/prior/measured_prior.hpp"
#include "tune/search/knob_grid.hpp"

namespace wattune {

// Bounds the time that a search takes to set up.
inline constexpr std::size_t kMostPriorWorkloads = 32;

// What a recording shows about the knobs that `scale` has, nearest to `default_point` first.
// Rows that differ from that first one in anything else, such as a knob that is not tuned, are left out.
std::vector<Observation> observations_in(const Recording& recording, const KnobScale& scale,
                                         const OperatingPoint& default_point, double host_share);

}  // namespace wattune
