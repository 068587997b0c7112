#pragma once

#include <optional>

#include "control/clock_sample.hpp"

namespace wattune {

// Times how long a card takes to follow a new clock, from how long it is still seen above a new ceiling.
class ClockDelay {
 public:
  // Call it after each change. Nothing stands for a change that sets no ceiling, which cannot be timed.
  void was_set(std::optional<unsigned> ceiling_mhz, double t_s);
  void see(const ClockSample& sample);

  // While this holds, samples should come quickly.
  bool is_timing(double now_s) const;
  // It is too long by up to the time between two samples. 0 until a delay has been seen.
  double longest_s() const { return longest_s_; }

 private:
  std::optional<unsigned> ceiling_mhz_;
  double set_s_ = 0, longest_s_ = 0;
  bool was_above_ = false;
};

}  // namespace wattune
