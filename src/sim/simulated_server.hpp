// A language-model server with continuous batching, on the simulated GPU.
#pragma once

#include "sim/scene.hpp"

namespace wattune {

struct ServingPlan {
  // One pass of the model over a batch of up to this many tokens.
  struct Iteration {
    double seconds = 0;  // where the curve's time is 1
    WorkCurve curve;
  };
  struct Request {
    double arrives_s = 0;
    int prompt = 0, reply = 0;  // without a reply, it only embeds its prompt
  };

  CardModel card;
  std::map<int, Iteration> iterations;
  std::vector<Request> requests;
  // With this many clients, each sends the next request once it has its answer. With none, they arrive as planned.
  std::size_t clients = 0;
  // The mean time that the host adds to a first token. It scatters by half of that.
  double host_s = 0;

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
  // Of the mean latency that has grown most.
  double slowdown_against(const ServingTruth& at_default) const;
  // The lowest share of latencies within a target, in any of the phases of this length.
  double worst_share_within(const LatencyTarget& target, double phase_s) const;
};

ServingTruth serve_at(const ServingPlan& plan, double mhz);

// A server under the real tuner, with what may go wrong with its page.
struct ServingScene {
  ServingPlan plan;
  ServerGoal goal;
  bool is_behind_a_proxy = false;  // nothing shows whose the page is
  // The page is that of this server, which has a GPU of its own.
  std::optional<ServingPlan> neighbour;
  // The page cannot be read meanwhile, and may count from 0 again afterwards.
  Scene::Span gap;
  bool restarts_after_gap = false;
  double page_updated_every_s = 0;
};

struct ServingResult {
  ServingTruth truth, at_default;
  WatchRecord record;

  double saving() const { return 1 - truth.joules / at_default.joules; }
  double slowdown() const { return truth.slowdown_against(at_default); }
  bool has_true_saving() const;
  bool has_true_slowdown() const;
};

ServingResult tune_serving(const ServingScene& scene, const WindowSink& on_window = {},
                           const LiveTuner::PolicyMaker& make_policy = {});

// Of random shape.
ServingScene drawn_serving_scene(std::uint64_t seed);

}  // namespace wattune
