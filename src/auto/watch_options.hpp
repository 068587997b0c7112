#pragma once

#include "control/hold.hpp"
#include "live/policy/latency_policy.hpp"
#include "live/witness/progress_line.hpp"
#include "net/http.hpp"

namespace wattune {

// What the user has asked of `auto`.
struct WatchOptions {
  Goal goal;
  HoldOptions hold;
  Tariff tariff;
  NumberFinder finder;  // for the counters; empty to try every number
  std::string progress_file;
  std::optional<Address> metrics;  // where it is given, the job is a server
  std::vector<LatencyTarget> targets;
  std::function<void(const std::string& line)> trace;
};

}  // namespace wattune
