// Noticing that a loop's work has changed for good. Steps are judged in blocks, so a pause, however long, spoils only
// one.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "base/statistics.hpp"

namespace wattune {

// Whether a figure has stayed on one side of its usual range for many blocks in a row.
class LastingShift {
 public:
  explicit LastingShift(double largest_usual) : largest_usual_(largest_usual) {}

  void add(double ratio_to_usual) {
    const double shift = std::log(ratio_to_usual);
    const int direction = shift > largest_usual_ ? 1 : shift < -largest_usual_ ? -1 : 0;
    blocks_ = direction * blocks_ > 0 ? blocks_ + direction : direction;
  }

  bool has_lasted() const { return std::abs(blocks_) >= kBlocksForGood; }

 private:
  static constexpr int kBlocksForGood = 10;

  double largest_usual_;
  int blocks_ = 0;  // negative below the range
};

// Watches the steps' length, in a few instructions for each.
class PaceWatch {
 public:
  PaceWatch(double step_s, double block_s, double now_s) : step_s_(step_s), block_s_(block_s), block_start_s_(now_s) {}

  // True at the end of each block of steps.
  bool add_step(double now_s) {
    const double length_s = now_s - block_start_s_;
    if (++steps_ < kFewestSteps || length_s < block_s_) return false;
    shift_.add(length_s / static_cast<double>(steps_) / step_s_);
    block_start_s_ = now_s;
    steps_ = 0;
    return true;
  }

  bool has_changed() const { return shift_.has_lasted(); }

 private:
  static constexpr std::size_t kFewestSteps = 3;

  double step_s_, block_s_, block_start_s_;
  std::size_t steps_ = 0;
  LastingShift shift_{0.15};
};

// Watches the mean power, which shows other work that happens to keep the pace.
class PowerWatch {
 public:
  // The usual power comes from the first blocks, not from the search, so that no difference in how the two are
  // measured can make a loop tune itself for ever.
  void add_block(double power_w) {
    if (first_w_.size() < kFirstBlocks) return first_w_.push_back(power_w);
    shift_.add(power_w / median(first_w_));
  }

  bool has_changed() const { return shift_.has_lasted(); }

 private:
  static constexpr std::size_t kFirstBlocks = 5;

  std::vector<double> first_w_;
  LastingShift shift_{0.2};  // wider than what a card gains as it warms up
};

}  // namespace wattune
