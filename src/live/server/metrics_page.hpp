// Reads the Prometheus page of vLLM, SGLang, Triton or llama.cpp.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "base/names.hpp"

namespace wattune {

inline constexpr std::size_t kLargestMetricsPage = std::size_t{8} << 20;

enum class LatencyKind { first_token, token, request };
inline constexpr Names<LatencyKind, 3> kLatencyNames{"a kind of latency", {"first-token", "token", "request"}};

// All the latencies of one kind, since the server started or between two readings.
struct Latencies {
  double count = 0, sum_s = 0;
  std::map<double, double> count_up_to_s;  // empty where the server has no histogram
};

// The sums over all of a server's models and engines.
struct ServerReading {
  std::string server;
  double prompt_work = 0, output_work = 0;  // tokens, or whatever else the server counts
  double waiting = 0;                       // requests in the queue
  std::map<LatencyKind, Latencies> latencies;

  // A counter has gone back, so the server has restarted.
  bool is_restart_after(const ServerReading& earlier) const;
  // What happened in between, with the queue as it is now.
  ServerReading since(const ServerReading& earlier) const;
};

// Throws bad_input if the page is that of no known server.
ServerReading read_metrics_page(std::string_view page);

}  // namespace wattune
