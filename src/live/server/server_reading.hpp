// What a server's Prometheus page says, whichever server it is.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/names.hpp"

namespace wattune {

enum class LatencyKind { first_token, token, request };
inline constexpr Names<LatencyKind, 3> kLatencyNames{"a kind of latency", {"first-token", "token", "request"}};

// All the latencies of one kind, since the server started or between two readings.
struct Latencies {
  double count = 0, sum_s = 0;
  std::map<double, double> count_up_to_s;  // empty where the server has no histogram
  bool come_at_request_end = false;        // they are reported only once their request has ended
};

// One model, or one of the engines that serve it side by side.
struct EngineReading {
  double prompt_tokens = 0, output_tokens = 0;
  double steps = 0;  // or whatever else moves with every batch
  std::optional<double> running;
  double waiting = 0;
  std::map<LatencyKind, Latencies> latencies;
  std::map<double, double> steps_up_to_tokens;  // a histogram of the steps' sizes, where the server has one

  // A counter has gone back, so the engine has restarted.
  bool is_restart_after(const EngineReading& earlier) const;
  // What has happened in between, with the requests that are there now.
  EngineReading since(const EngineReading& earlier) const;
  // Whether any of its counters is above 0.
  bool has_worked() const;
  double count_of(LatencyKind kind) const { return latencies.contains(kind) ? latencies.at(kind).count : 0; }
};

struct ServerReading {
  std::string server;
  std::map<std::string, EngineReading> engines;  // by their labels
  bool counts_requests_twice = false;            // a request may pass through several of its models
};

}  // namespace wattune
