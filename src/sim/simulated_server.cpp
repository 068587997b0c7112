#include "sim/simulated_server.hpp"

#include <array>
#include <cmath>
#include <deque>

#include "base/statistics.hpp"

namespace wattune {
namespace {

class BatchingServer {
 public:
  BatchingServer(const ServingPlan& plan, SimulatedGpu& gpu)
      : plan_(plan), gpu_(gpu), future_(plan.requests.begin(), plan.requests.end()) {
    for (const LatencyKind kind : {LatencyKind::first_token, LatencyKind::token, LatencyKind::request}) {
      // They are coarse, like vLLM's.
      for (const double edge_s : {0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 10.0, 20.0})
        page_.latencies[kind].count_up_to_s[edge_s] = 0;
    }
  }

  ServingTruth run(const std::function<void()>& tick) {
    for (double next_tick_s = 0; !future_.empty() || !waiting_.empty() || !running_.empty();) {
      for (; !future_.empty() && future_.front().arrives_s <= now_s(); future_.pop_front())
        waiting_.push_back(future_.front());
      waiting_.empty() && running_.empty() ? gpu_.rest(std::min(kTickS, future_.front().arrives_s - now_s() + 1e-9))
                                           : iterate();
      if (now_s() < next_tick_s) continue;
      next_tick_s += kTickS;
      tick();
    }
    truth_.seconds = now_s();
    truth_.joules = gpu_.joules();
    return truth_;
  }

  const ServerReading& page() const { return page_; }

 private:
  double now_s() const { return gpu_.now_s(); }

  void iterate() {
    const int most = plan_.iterations.rbegin()->first;
    const std::size_t decoding = running_.size();
    int room = most - static_cast<int>(decoding);
    while (!waiting_.empty() && room > 0) {
      const int taken = std::min(room, waiting_.front().prompt);
      room -= taken;
      page_.prompt_work += taken;
      if ((waiting_.front().prompt -= taken) > 0) break;
      running_.push_back(waiting_.front());
      waiting_.pop_front();
    }
    const ServingPlan::Iteration& iteration = plan_.iterations.lower_bound(std::min(most, most - room))->second;
    const WorkCurve::Point& point = gpu_.running(iteration.curve);
    gpu_.work(iteration.seconds * point.time, point);
    for (std::size_t i = 0; i < running_.size(); ++i) {
      const double stayed_s = now_s() - running_[i].arrives_s;
      i < decoding ? record(LatencyKind::token, iteration.seconds * point.time)
                   : record(LatencyKind::first_token, stayed_s);
      if (--running_[i].reply <= 0) record(LatencyKind::request, stayed_s);
    }
    page_.output_work += static_cast<double>(running_.size());
    page_.waiting = static_cast<double>(waiting_.size());
    std::erase_if(running_, [](const ServingPlan::Request& request) { return request.reply <= 0; });
  }

  void record(LatencyKind kind, double seconds) {
    truth_.latencies[kind].push_back({now_s(), seconds});
    Latencies& latencies = page_.latencies[kind];
    ++latencies.count;
    latencies.sum_s += seconds;
    for (auto& [edge_s, count] : latencies.count_up_to_s) count += seconds <= edge_s ? 1 : 0;
  }

  const ServingPlan& plan_;
  SimulatedGpu& gpu_;
  std::deque<ServingPlan::Request> future_, waiting_;
  std::vector<ServingPlan::Request> running_;
  ServerReading page_{"the simulated server"};
  ServingTruth truth_;
};

}  // namespace

ServingPlan ServingPlan::simulated(const std::vector<double>& rates, double phase_s, std::uint64_t seed) {
  ServingPlan plan;
  // A small batch waits for the memory, and a large one for the cores.
  plan.iterations.emplace(64, Iteration{0.02, WorkCurve::simulated("stencil")});
  plan.iterations.emplace(256, Iteration{0.035, WorkCurve::simulated("training")});
  plan.iterations.emplace(512, Iteration{0.06, WorkCurve::simulated("gemm")});
  std::mt19937_64 random(seed);
  for (double t_s = 0; t_s < phase_s * static_cast<double>(rates.size());) {
    const auto size = [&](double usual) {
      return static_cast<int>(usual * std::min(3.0, std::exp(0.6 * gaussian_from(random)))) + 1;
    };
    plan.requests.push_back({t_s, size(700), size(120)});
    t_s -= std::log(uniform_from(random)) / rates.at(static_cast<std::size_t>(t_s / phase_s));
  }
  return plan;
}

double ServingTruth::mean_s(LatencyKind kind) const {
  double sum_s = 0;
  for (const Latency& latency : latencies.at(kind)) sum_s += latency.seconds;
  return sum_s / static_cast<double>(latencies.at(kind).size());
}

double ServingTruth::worst_share_within(const LatencyTarget& target, double phase_s) const {
  // What is left after the last whole phase is only the last requests ending.
  std::vector<std::pair<double, double>> phases(static_cast<std::size_t>(seconds / phase_s + 0.1));
  for (const Latency& latency : latencies.at(target.kind)) {
    auto& [within, all] = phases.at(std::min(phases.size() - 1, static_cast<std::size_t>(latency.at_s / phase_s)));
    within += latency.seconds <= target.seconds ? 1 : 0;
    ++all;
  }
  double worst = 1;
  for (const auto& [within, all] : phases) worst = std::min(worst, all > 0 ? within / all : 1);
  return worst;
}

ServingTruth serve_at(const ServingPlan& plan, double mhz) {
  SimulatedGpu gpu({.top_mhz = static_cast<unsigned>(mhz)}, 0);
  return BatchingServer(plan, gpu).run([] {});
}

std::pair<ServingTruth, WatchRecord> tune_serving(const ServingPlan& plan, const ServerGoal& goal,
                                                  const WindowSink& on_window, const PageSpoiler& spoil) {
  const CardModel model{.top_mhz = static_cast<unsigned>(plan.iterations.begin()->second.curve.top_mhz())};
  SimulatedGpu gpu(model, 0);
  BatchingServer server(plan, gpu);
  const auto read_page = [&] {
    ServerReading page = server.page();
    if (spoil) spoil(gpu.now_s(), page);
    return page;
  };
  const Goal limit{.max_slowdown = goal.max_slowdown};
  Steering steering(model.card(), limit, 0,
                    [&](const Card& card) { return std::make_unique<LatencyPolicy>(card, goal, read_page); });
  WatchTally tally({.origin = Origin::simulated, .goal = limit});
  ServingTruth truth = server.run([&] {
    const GpuSignals signals = gpu.signals();
    if (steering.tick(gpu.now_s(), {&signals, 1}, {}, {})) {
      follow_rungs(steering.tuner(), model, std::array{&gpu});
      tally.update(steering.tuner(), {});
      if (on_window) on_window(steering.tuner());
    }
    tally.add(gpu.now_s(), {&signals, 1}, gpu.joules());
  });
  return {std::move(truth), tally.record()};
}

}  // namespace wattune
