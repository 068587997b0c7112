#pragma once

#include <algorithm>

namespace wattune {

// A figure with its 95% interval.
struct Estimate {
  double value = 0, low = 0, high = 0;

  double error() const { return std::max(value - low, high - value); }

  static Estimate exactly(double value) { return {value, value, value}; }
  Estimate times(double factor) const { return {factor * value, factor * low, factor * high}; }
  // The errors are taken to add up, as they do when they share a reference.
  void operator+=(const Estimate& other) { value += other.value, low += other.low, high += other.high; }
};

}  // namespace wattune
