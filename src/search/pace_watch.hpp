#pragma once

#include <cmath>
#include <cstddef>

namespace wattune {

// Notices, in a few instructions for each step, when a loop's steps have become longer or shorter for good.
class PaceWatch {
 public:
  PaceWatch(double step_s, double block_s, double now_s) : step_s_(step_s), block_s_(block_s), block_start_s_(now_s) {}

  // True at the end of each block of steps.
  bool add_step(double now_s) {
    const double length_s = now_s - block_start_s_;
    if (++steps_ < kFewestSteps || length_s < block_s_) return false;
    const double shift = std::log(length_s / static_cast<double>(steps_) / step_s_);
    const int direction = std::abs(shift) < kLargestUsualShift ? 0 : shift > 0 ? 1 : -1;
    shifted_blocks_ = direction * shifted_blocks_ > 0 ? shifted_blocks_ + direction : direction;
    block_start_s_ = now_s;
    steps_ = 0;
    return true;
  }

  // A pause, however long, spoils only one block.
  bool has_changed() const { return std::abs(shifted_blocks_) >= kBlocksForGood; }

 private:
  static constexpr std::size_t kFewestSteps = 3;
  static constexpr double kLargestUsualShift = 0.15;
  static constexpr int kBlocksForGood = 10;

  double step_s_, block_s_, block_start_s_;
  std::size_t steps_ = 0;
  int shifted_blocks_ = 0;  // in a row; negative for faster ones
};

}  // namespace wattune
