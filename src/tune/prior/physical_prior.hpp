#pragma once

#include <cstdint>
#include <vector>

#include "tune/prior/curve.hpp"

namespace wattune {

// Draws curves that a GPU job could physically have. Their weights add up to 1.
// `host_share` is the part of the default's power that no knob can change.
std::vector<Curve> draw_physical_curves(const Grid& grid, double host_share, std::size_t count, std::uint64_t seed);

}  // namespace wattune
