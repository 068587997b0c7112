#pragma once

#include <algorithm>
#include <cmath>

namespace wattune {

// How much of a slowdown can hide from whatever a window's work was counted in. A count of steps hides nothing.
struct WorkSignal {
  double gain = 1;                // the slowdown may be this many times what the signal shows,
  double hidden_share = 0;        // plus this share of the clock's bound,
  double most_hidden = INFINITY;  // up to this much,
  double resolution = 0;          // plus the signal's own rounding

  // Where nothing shows the work, every slowdown up to the clock's bound is possible.
  static WorkSignal blind() { return {.hidden_share = 1}; }

  bool is_exact() const { return hidden_share == 0; }

  double at_most(double shown, double bound) const {
    if (is_exact()) return shown;
    const double hidden = std::min(hidden_share * bound, most_hidden) + resolution;
    return std::min(bound, gain * std::max(0.0, shown) + hidden);
  }

  // A job with no sign of memory traffic is likelier than not to follow the clock.
  double likeliest(double shown, double bound) const {
    return std::lerp(std::min(shown, is_exact() ? INFINITY : bound), at_most(shown, bound), (1 + hidden_share) / 2);
  }
};

}  // namespace wattune
