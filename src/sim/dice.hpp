#pragma once

#include <cmath>

#include "base/statistics.hpp"

namespace wattune {

// Deals the parts of a scene at random.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  double between(double low, double high) { return std::lerp(low, high, uniform_from(random_)); }
  bool happens(double chance) { return uniform_from(random_) < chance; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

 protected:
  std::mt19937_64 random_;
};

}  // namespace wattune
