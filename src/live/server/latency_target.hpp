#pragma once

#include <optional>

#include "live/server/server_reading.hpp"

namespace wattune {

struct LatencyTarget {
  std::string text;
  LatencyKind kind = LatencyKind::request;
  std::optional<double> share;  // 0.9 for p90, and nothing for the mean
  double seconds = 0;
};

// "first-token:p90=750ms" or "request:mean=2s".
LatencyTarget parse_latency_target(std::string_view text);

}  // namespace wattune
