#pragma once

namespace wattune {

// A card that boosts moves by a step or two as it warms up.
inline constexpr double kWanderMhz = 20;

// One look at one of a GPU's clocks.
struct ClockSample {
  double t_s = 0;
  unsigned mhz = 0;
  bool working = false;  // under a job's load, not just a desktop's
  bool resting = false;
  bool throttled = false;
  bool in_use = false;          // a program has it open, which can keep the clock up even at rest
  bool at_boost_limit = false;  // the driver says that the card goes no higher by itself
};

}  // namespace wattune
