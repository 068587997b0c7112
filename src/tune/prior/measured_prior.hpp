#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tune/prior/curve.hpp"

namespace wattune {

// One setting of another workload, in logarithms of the ratio to any one of its settings.
struct Observation {
  OperatingPoint point;
  double log_time = 0;
  std::optional<double> log_power;
};

// The curves that another workload may have on `grid`: physical ones, bent through its observations. They coincide
// where it was measured and fan out elsewhere, so a few settings on another grid claim no more than they show.
// `physical` are the curves drawn for `grid` with this `host_share` and `seed`. The weights add up to 1.
std::vector<Curve> curves_through(std::span<const Observation> observations, const Grid& grid,
                                  std::span<const Curve> physical, double host_share, std::uint64_t seed);

}  // namespace wattune
