#include "sim/dice.hpp"
#include "sim/simulated_server.hpp"

namespace wattune {
namespace {

class ServerDealer : Dice {
 public:
  using Dice::Dice;

  ServingScene scene() {
    const double seconds = one_of({300.0, 600.0, 1200.0});
    ServingScene scene{plan(one_of({CardModel::ampere(), CardModel::hopper()}), seconds), {.max_slowdown = 0.05}};
    if (happens(0.4)) scene.goal = {{target_for(scene.plan)}};
    scene.is_behind_a_proxy = happens(0.2);
    if (happens(0.1)) scene.neighbour = plan(scene.plan.card, seconds);
    if (const double from_s = between(0.1, 0.7) * seconds; happens(0.3)) scene.gap = {from_s, from_s + between(2, 60)};
    scene.restarts_after_gap = happens(0.4);
    scene.page_updated_every_s = one_of({0.0, 0.0, 0.0, 0.0, 2.0});
    scene.plan.card.sleeps_when_idle = happens(0.3);
    scene.plan.host_s = scene.goal.targets.empty() ? one_of({0.0, 0.004}) : 0;
    return scene;
  }

 private:
  ServingPlan plan(const CardModel& card, double seconds) {
    ServingPlan plan{card};
    const auto curve = [&](const char* name) {
      return (happens(0.5) ? WorkCurve::simulated(name) : WorkCurve::drawn(random_))
          .scaled(card.top_mhz, card.limit_w > 500 ? 1.8 : 1);
    };
    const double step_s = between(0.006, 0.03), chunk_s = step_s * between(2, 4);
    const WorkCurve decode = curve("stencil"), prefill = curve("gemm");
    for (int tokens = 32; tokens <= 512; tokens *= 2) {
      plan.iterations.emplace(tokens, ServingPlan::Iteration{std::lerp(step_s, chunk_s, (tokens - 32) / 480.0),
                                                             tokens <= 64 ? decode : prefill});
    }
    plan.clients = one_of<std::size_t>({0, 0, 0, 1, 4, 32});

    const double prompt = one_of({200.0, 700.0, 2000.0}), reply = one_of({0.0, 30.0, 120.0, 120.0, 400.0});
    const double prompt_s = (prompt / 512 + 0.5) * chunk_s, burst = one_of({1.0, 1.0, 6.0});
    // The load is the share of the time that prompts take.
    const std::array loads{between(0.01, 0.45), one_of({0.01, 0.1, 0.45}), between(0.01, 0.2)};
    for (double t_s = 0; t_s < seconds;) {
      const auto size = [&](double usual) { return static_cast<int>(std::ceil(usual * std::exp(between(-1, 0.8)))); };
      plan.requests.push_back({t_s, size(prompt), size(reply)});
      const double mean_gap_s = prompt_s / loads.at(static_cast<std::size_t>(3 * t_s / seconds));
      if (plan.clients > 0) t_s += prompt_s + reply * step_s / static_cast<double>(plan.clients);
      if (plan.clients == 0 && happens(1 / burst)) t_s -= std::log(between(0, 1)) * burst * mean_gap_s;
    }
    return plan;
  }

  // The default meets it with room to spare.
  LatencyTarget target_for(const ServingPlan& plan) {
    const ServingTruth at_default = serve_at(plan, plan.card.top_mhz);
    const bool has_tokens = at_default.latencies.contains(LatencyKind::token);
    const LatencyKind kind = has_tokens ? one_of({LatencyKind::first_token, LatencyKind::token}) : LatencyKind::request;
    for (const double seconds : {0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0}) {
      LatencyTarget target = parse_latency_target(fmt::format("{}:p90={}s", kLatencyNames.of(kind), seconds));
      if (at_default.worst_share_within(target, at_default.seconds / 3) > 0.97) return target;
    }
    return parse_latency_target(fmt::format("{}:mean={}s", kLatencyNames.of(kind), 2 * at_default.mean_s(kind)));
  }
};

}  // namespace

ServingScene drawn_serving_scene(std::uint64_t seed) { return ServerDealer(seed).scene(); }

}  // namespace wattune
