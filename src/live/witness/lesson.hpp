#pragma once

#include "live/witness/response.hpp"

namespace wattune {

// What one run of a job has learned from its counter about one kind of work. The next run starts from it, if its work
// looks the same and the same counter moves at the same rate.
struct Lesson {
  Signature signature;  // at the default
  double default_mhz = 0;
  std::size_t gpus = 0;

  Source source;
  double rate = 0;
  Gaussian challenge;  // by what share of the clock's fall the counter slowed in its dips
  double mhz = 0;      // the clock that was held longest
  Gaussian loss;       // at that clock
};

}  // namespace wattune
