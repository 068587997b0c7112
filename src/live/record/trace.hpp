#pragma once

#include "live/record/evidence.hpp"

namespace wattune {

// One line of JSON for a lane's last window: what was seen, what was charged, and what was chosen and why. `indices`
// are those of the lane's GPUs, as nvidia-smi numbers them.
std::string trace_line(const LiveTuner& tuner, const Lane& lane, const Pick& choice,
                       const std::vector<unsigned>& indices, double start_s, const CounterNames& names);

}  // namespace wattune
