#pragma once

#include <cstddef>

#include "base/setting.hpp"

namespace wattune {

// A fraction, and the half-width of its 95% interval.
struct Estimate {
  double value = 0;
  double error = 0;
};

struct Verdict {
  Setting best;  // the default, unless another setting was confirmed
  Estimate energy_saving;
  Estimate slowdown;
  std::size_t pairs = 0;  // how often `best` was alternated with the default
};

}  // namespace wattune
