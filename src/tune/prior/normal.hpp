#pragma once

#include <cmath>
#include <numbers>

namespace wattune {

struct Normal {
  double mean = 0;
  double deviation = 0;
};

inline double normal_density(double z) { return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2; }

inline double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

inline double chance_below(Normal value, double bound) {
  if (value.deviation == 0) return value.mean <= bound ? 1 : 0;
  return normal_cdf((bound - value.mean) / value.deviation);
}

}  // namespace wattune
