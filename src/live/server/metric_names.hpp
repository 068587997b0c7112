// What each server calls the figures on its page.
#pragma once

#include <string_view>
#include <vector>

#include "live/server/server_reading.hpp"

namespace wattune {

// A latency's sum and count. If the sum's name ends in "_sum", a histogram may stand beside it.
struct LatencyNames {
  LatencyKind kind;
  std::string_view sum, count;
  bool come_at_request_end = false;
  double unit_s = 1;
};

// Where several names are given for one figure, the first that the page has is used. "NAME/PART" is the part of a
// counter whose `mode`, `source` or `reason` is PART.
struct MetricNames {
  using Choices = std::vector<std::string_view>;

  const char* server;
  Choices prefixes;
  Choices prompt_tokens, output_tokens, steps, running, waiting;
  std::vector<LatencyNames> latencies;
  bool counts_requests_twice = false;
};

// An engine's own figures come before those of a front end that may share its page.
const std::vector<MetricNames>& known_metric_names();

}  // namespace wattune
