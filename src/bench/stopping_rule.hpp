#pragma once

#include <cstddef>
#include <span>

#include "base/statistics.hpp"

namespace wattune {

// How often a command is run. For a fixed number of runs, the least and the most are equal.
struct StoppingRule {
  std::size_t least_runs = 5;
  std::size_t most_runs = 30;
  double precision = 0.02;  // the 95% interval's half-width, over the mean

  bool is_met(std::span<const double> times) const {
    if (times.size() >= most_runs) return true;
    return times.size() >= least_runs && times.size() > 1 && interval_of_mean(times) <= precision * mean(times);
  }
};

}  // namespace wattune
