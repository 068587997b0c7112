#include "sim/simulated_server.hpp"

#include <array>
#include <cmath>
#include <deque>

#include "base/statistics.hpp"

namespace wattune {
namespace {

void count_in(std::map<double, double>& histogram, double value) {
  for (auto bucket = histogram.lower_bound(value); bucket != histogram.end(); ++bucket) ++bucket->second;
}

class BatchingServer {
 public:
  BatchingServer(const ServingPlan& plan, double mhz)
      : plan_(plan), gpu_(plan.card, 0), future_(plan.requests.begin(), plan.requests.end()) {
    gpu_.set_ceiling(mhz);
    gpu_.rest(1);
    start_s_ = gpu_.now_s(), start_j_ = gpu_.joules();
    forget_counts();
  }

  bool has_ended() const { return future_.empty() && waiting_.empty() && running_.empty(); }
  double now_s() const { return gpu_.now_s() - start_s_; }
  SimulatedGpu& gpu() { return gpu_; }
  const EngineReading& page() const { return page_; }

  // It stops at the end of an iteration, which may be a little later.
  void run_until(double t_s) {
    while (now_s() < t_s - 1e-9 && !has_ended()) {
      admit();
      waiting_.empty() && running_.empty() ? gpu_.rest(std::min(t_s, future_.front().arrives_s + 1e-9) - now_s())
                                           : iterate();
    }
  }

  ServingTruth truth() {
    truth_.seconds = now_s();
    truth_.joules = gpu_.joules() - start_j_;
    return truth_;
  }

  void forget_counts() {
    page_ = {.running = 0};
    for (const double tokens : {1, 8, 16, 32, 64, 128, 256, 512, 1024}) page_.steps_up_to_tokens[tokens] = 0;
    for (const LatencyKind kind : {LatencyKind::first_token, LatencyKind::token, LatencyKind::request}) {
      // They are coarse, like vLLM's.
      for (const double edge_s : {0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 10.0, 20.0})
        page_.latencies[kind].count_up_to_s[edge_s] = 0;
    }
  }

 private:
  void admit() {
    const auto is_due = [&] {
      return plan_.clients > 0 ? waiting_.size() + running_.size() < plan_.clients
                               : future_.front().arrives_s <= now_s();
    };
    for (; !future_.empty() && is_due(); future_.pop_front()) {
      waiting_.push_back(future_.front());
      if (plan_.clients > 0) waiting_.back().arrives_s = now_s();
    }
  }

  void iterate() {
    const int most = plan_.iterations.rbegin()->first;
    const std::size_t decoding = running_.size();
    int room = most - static_cast<int>(decoding);
    while (!waiting_.empty() && room > 0) {
      const int taken = std::min(room, waiting_.front().prompt);
      room -= taken;
      page_.prompt_tokens += taken;
      if ((waiting_.front().prompt -= taken) > 0) break;
      running_.push_back(waiting_.front());
      waiting_.pop_front();
    }
    const ServingPlan::Iteration& iteration = plan_.iterations.lower_bound(std::min(most, most - room))->second;
    const WorkCurve::Point& point = gpu_.running(iteration.curve);
    gpu_.work(iteration.seconds * point.time, point);
    for (std::size_t i = 0; i < running_.size(); ++i) {
      const double stayed_s = now_s() - running_[i].arrives_s;
      if (running_[i].reply > 0) {
        i < decoding
            ? record(LatencyKind::token, iteration.seconds * point.time)
            : record(LatencyKind::first_token, stayed_s + plan_.host_s * std::exp(0.5 * gaussian_from(random_)));
        ++page_.output_tokens;
      }
      if (--running_[i].reply <= 0) record(LatencyKind::request, stayed_s);
    }
    std::erase_if(running_, [](const ServingPlan::Request& request) { return request.reply <= 0; });
    ++page_.steps;
    count_in(page_.steps_up_to_tokens, most - room);
    page_.running = static_cast<double>(running_.size());
    page_.waiting = static_cast<double>(waiting_.size());
  }

  void record(LatencyKind kind, double seconds) {
    truth_.latencies[kind].push_back({now_s(), seconds});
    Latencies& latencies = page_.latencies[kind];
    ++latencies.count;
    latencies.sum_s += seconds;
    count_in(latencies.count_up_to_s, seconds);
  }

  const ServingPlan& plan_;
  SimulatedGpu gpu_;
  std::mt19937_64 random_;
  double start_s_, start_j_;
  std::deque<ServingPlan::Request> future_, waiting_;
  std::vector<ServingPlan::Request> running_;
  EngineReading page_;
  ServingTruth truth_;
};

// Asks for a scene's page as `auto` would.
class SimulatedPoller {
 public:
  SimulatedPoller(const ServingScene& scene, BatchingServer& server) : scene_(scene), server_(server) {}

  std::optional<PageNews> news(double t_s, bool is_wanted) {
    if (scene_.restarts_after_gap && scene_.gap.has(t_s)) server_.forget_counts();
    if (t_s >= next_update_s_) shown_ = server_.page(), next_update_s_ = t_s + scene_.page_updated_every_s;
    if (!is_wanted || t_s < next_read_s_) return std::nullopt;
    next_read_s_ = t_s + ServerAccount::kReadEveryS - kTickS / 2;
    if (scene_.gap.has(t_s)) return PageNews{.trouble = "Connection refused"};
    PageNews news{ServerReading{"the simulated server", {{"", shown_}}}, "", {}, true};
    if (!scene_.is_behind_a_proxy && !scene_.neighbour) news.own_gpus = {0};
    return news;
  }

 private:
  const ServingScene& scene_;
  BatchingServer& server_;
  EngineReading shown_;
  double next_update_s_ = 0, next_read_s_ = 0;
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

double ServingTruth::slowdown_against(const ServingTruth& at_default) const {
  double worst = 0;
  for (const auto& [kind, all] : latencies) worst = std::max(worst, mean_s(kind) / at_default.mean_s(kind) - 1);
  return worst;
}

double ServingTruth::worst_share_within(const LatencyTarget& target, double phase_s) const {
  // What is left after the last whole phase is only the last requests ending.
  std::vector<std::pair<double, double>> phases(
      std::max<std::size_t>(1, static_cast<std::size_t>(seconds / phase_s + 0.1)));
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
  BatchingServer server(plan, mhz);
  server.run_until(INFINITY);
  return server.truth();
}

bool ServingResult::has_true_saving() const {
  return is_within(record.saved_j, at_default.joules - truth.joules, kPrintedShare * at_default.joules);
}

bool ServingResult::has_true_slowdown() const { return is_within(record.slowdown, slowdown(), kPrintedShare); }

ServingResult tune_serving(const ServingScene& scene, const WindowSink& on_window,
                           const LiveTuner::PolicyMaker& make_policy) {
  const CardModel& model = scene.plan.card;
  BatchingServer server(scene.plan, model.top_mhz);
  std::optional<BatchingServer> neighbour;
  if (scene.neighbour) neighbour.emplace(*scene.neighbour, model.top_mhz);
  SimulatedPoller poller(scene, neighbour ? *neighbour : server);

  const Goal goal{.max_slowdown = scene.goal.max_slowdown};
  Steering steering(model.card(Ladder::kLowestForServers), goal, 0, make_policy);
  steering.tuner().judge_as_server(scene.goal);
  WatchTally tally({.origin = Origin::simulated, .goal = goal});
  const double start_j = server.gpu().joules();
  for (double tick_s = kTickS; !server.has_ended(); tick_s += steering.tuner().awaits_waking() ? kCloseTickS : kTickS) {
    if (server.now_s() >= tick_s) continue;
    server.run_until(tick_s);
    const double t_s = server.now_s();
    if (neighbour) neighbour->run_until(t_s);
    const GpuSignals signals = server.gpu().signals();
    if (steering.tick(t_s, {&signals, 1}, {}, {.page = poller.news(t_s, steering.tuner().server()->wants_page())})) {
      follow_rungs(steering.tuner(), model, std::array{&server.gpu()});
      tally.update(steering.tuner(), {});
      if (on_window) on_window(steering.tuner());
    }
    tally.add(t_s, {&signals, 1}, server.gpu().joules() - start_j);
  }
  return {server.truth(), serve_at(scene.plan, model.top_mhz), tally.record()};
}

}  // namespace wattune
