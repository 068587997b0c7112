#pragma once

#include <algorithm>
#include <bit>

#include "tune/controller.hpp"

namespace wattune {

// Counts a loop's steps into one window, in constant memory.
class StepTally {
 public:
  // `shortest_s` is what the sensors need.
  StepTally(const Plan& plan, double shortest_s)
      : shortest_s_(shortest_s), wanted_s_(std::max(shortest_s, plan.seconds)), cut_above_s_(plan.cut_above_s) {}

  // True once the window is complete.
  bool add(double seconds, double work) {
    seconds_ += seconds;
    work_ += work;
    ++steps_;
    if (seconds - pace_s() * work > slowest_s_ - pace_s() * slowest_work_) slowest_s_ = seconds, slowest_work_ = work;
    if (seconds_ < shortest_s_ || work_ <= 0) return false;
    // A trial that is plainly too slow ends as soon as its energy can be read.
    return (steps_ >= kFewestSteps && seconds_ >= wanted_s_) || (cut_above_s_ && pace_s() > *cut_above_s_);
  }

  // The seconds by which one step stood out, as a checkpoint or an evaluation does. 0 if none did.
  double pause_s() const {
    if (steps_ < kFewestSteps || work_ <= slowest_work_) return 0;
    const double usual_s = std::max(slowest_work_ * (seconds_ - slowest_s_) / (work_ - slowest_work_),
                                    (seconds_ - slowest_s_) / (steps_ - 1));
    return slowest_s_ > kPauseFactor * usual_s && slowest_s_ - usual_s > kPauseShare * seconds_ ? slowest_s_ - usual_s
                                                                                                : 0;
  }

  double seconds() const { return seconds_; }
  double work() const { return work_; }
  double steps() const { return steps_; }

 private:
  static constexpr double kFewestSteps = 3;
  static constexpr double kPauseFactor = 3, kPauseShare = 0.03;

  double pace_s() const { return work_ > 0 ? seconds_ / work_ : 0; }

  double shortest_s_, wanted_s_;
  std::optional<double> cut_above_s_;
  double seconds_ = 0, work_ = 0, steps_ = 0;
  double slowest_s_ = 0, slowest_work_ = 0;
};

// Slow steps that keep coming, as with gradient accumulation, are part of the work and not pauses.
class PauseHabit {
 public:
  // Whether a window with or without a pause is to be set aside.
  bool is_disturbed(bool held_a_pause) {
    recent_ = recent_ << 1U | (held_a_pause ? 1U : 0U);
    return held_a_pause && std::popcount(recent_ & 0xFFU) <= 2;
  }

 private:
  unsigned recent_ = 0;  // one bit for each window
};

}  // namespace wattune
