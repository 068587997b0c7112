#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace wattune {

// The points of a space that have been neither asked for nor told of, at one bit each.
class UntriedPoints {
 public:
  explicit UntriedPoints(std::size_t size) : taken_(size), left_(size) {}

  std::size_t size() const { return left_; }
  bool contains(std::size_t point) const { return !taken_[point]; }

  void remove(std::size_t point) {
    if (taken_[point]) return;
    taken_[point] = true;
    --left_;
    while (first_ < taken_.size() && taken_[first_]) ++first_;
  }

  // These two need a point to be left.
  std::size_t first() const { return first_; }
  std::size_t any(std::mt19937_64& random) const {
    while (true) {
      const std::size_t point = first_ + random() % (taken_.size() - first_);
      if (contains(point)) return point;
    }
  }

 private:
  std::vector<bool> taken_;
  std::size_t left_;
  std::size_t first_ = 0;
};

}  // namespace wattune
