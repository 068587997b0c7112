#pragma once

#include "base/watch_record.hpp"

namespace wattune {

// What a live tuning has achieved so far, trials included.
struct Achieved {
  std::optional<Estimate> saved_j, slowdown;
  Estimate budget_slowdown;  // the part of the slowdown that a power budget has caused
  double idle_saved_j = 0;
  std::vector<LatencyResult> latencies;
  ServerFigures server;
};

}  // namespace wattune
