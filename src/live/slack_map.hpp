// A GPU that waits for a slower one of its job can run at a lower clock for free. It looks fully utilised while it
// waits, but draws little power and moves no data. That is only a guess: the witnesses show what it really costs.
#pragma once

#include "live/window.hpp"

namespace wattune {

// Of each figure, the most that any of the GPUs shows.
Signature most_of(std::span<const Signature> gpus);

// The share of each step in which a GPU really works. Both signatures are taken at the default.
double working_share(const Signature& own, const Signature& most);

// Whether some GPU now works for quite another share of each step. Only the memory shows that at any clock.
bool has_slack_moved(std::span<const double> shares, std::span<const Signature> gpus, const Signature& most);

// How the GPUs of one job descend the ladder. First they all take a small step. Then those that wait use up their
// slack, and after that all go down together. The job's rung is that of the GPU that waits most.
struct SlackMap {
  double least_share = 1;
  Rung small_step = kDefaultRung;

  Rung rung_for(double share, Rung job_rung, const Ladder& ladder) const;
};

}  // namespace wattune
