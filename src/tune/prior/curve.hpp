#pragma once

#include <cstddef>
#include <limits>
#include <vector>

namespace wattune {

// A setting without its units, so that one prior serves every GPU.
struct OperatingPoint {
  double core = 1;                                       // of the highest core clock on offer
  double memory = 1;                                     // of the highest memory clock on offer
  double cap = std::numeric_limits<double>::infinity();  // of the power drawn at the default

  bool operator==(const OperatingPoint&) const = default;
};

struct Grid {
  std::vector<OperatingPoint> points;
  std::size_t default_index = 0;
};

// How one workload might respond: at each point of a grid, the logarithm of the ratio to the default.
// A prior is a list of these, drawn from physics or measured for other workloads.
struct Curve {
  std::vector<float> log_time;
  std::vector<float> log_power;
  double weight = 1;  // its prior probability, up to a factor common to the list
};

}  // namespace wattune
