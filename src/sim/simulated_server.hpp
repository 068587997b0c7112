// A language-model server with continuous batching, on the simulated GPU.
#pragma once

#include "live/policy/latency_policy.hpp"
#include "sim/scene.hpp"

namespace wattune {

struct ServingPlan {
  // One pass of the model over a batch of up to this many tokens.
  struct Iteration {
    double seconds = 0;  // at the top clock
    WorkCurve curve;
  };
  struct Request {
    double arrives_s = 0;
    int prompt = 0, reply = 0;
  };

  std::map<int, Iteration> iterations;
  std::vector<Request> requests;

  // A made-up model, under each of these loads in turn, in requests a second.
  static ServingPlan simulated(const std::vector<double>& rates, double phase_s, std::uint64_t seed);
};

struct ServingTruth {
  struct Latency {
    double at_s, seconds;
  };

  double seconds = 0, joules = 0;
  std::map<LatencyKind, std::vector<Latency>> latencies;

  double mean_s(LatencyKind kind) const;
  // The lowest share of latencies within a target, in any of the phases of this length.
  double worst_share_within(const LatencyTarget& target, double phase_s) const;
};

ServingTruth serve_at(const ServingPlan& plan, double mhz);

// Serves under the real tuner. `spoil` may change the page, or throw in its place.
using PageSpoiler = std::function<void(double t_s, ServerReading&)>;
std::pair<ServingTruth, WatchRecord> tune_serving(const ServingPlan& plan, const ServerGoal& goal,
                                                  const WindowSink& on_window = {}, const PageSpoiler& spoil = {});

}  // namespace wattune
