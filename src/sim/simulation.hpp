#pragma once

#include <functional>

#include "base/watch_record.hpp"
#include "live/server/latency_target.hpp"

namespace wattune {

struct SimulatedWatch {
  WatchRecord record;
  double true_saving = 0, true_slowdown = 0;
};

// `auto` on the built-in simulated GPU: ten minutes of "training", "stencil", "gemm" or "server". `trace` may be empty.
SimulatedWatch simulate_watch(const std::string& name, const Goal& goal, const std::vector<LatencyTarget>& targets,
                              const std::function<void(const std::string& line)>& trace);

}  // namespace wattune
