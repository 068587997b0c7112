#include <gtest/gtest.h>

#include "base/log.hpp"
#include "sim/simulated_server.hpp"

namespace wattune {
namespace {

TEST(MetricsPage, AddsUpVllmsEnginesAndTakesEitherNameForTokens) {
  for (const std::string name : {"vllm:inter_token_latency_seconds", "vllm:time_per_output_token_seconds"}) {
    std::string page =
        "# HELP vllm:num_requests_waiting x\r\nvllm:num_requests_waiting{model_name=\"a \\\"b\\\"}, le=\"} 3.0\r\n";
    for (const char* engine : {"0", "1"}) {
      page += fmt::format(
          "{0}_bucket{{engine=\"{1}\",le=\"0.05\"}} 8.0\n{0}_bucket{{le=\"+Inf\",engine=\"{1}\"}} 10.0\n"
          "{0}_count{{engine=\"{1}\"}} 10.0\n{0}_sum{{engine=\"{1}\"}} "
          "0.4\nvllm:generation_tokens_total{{engine=\"{1}\"}} 1.2e+03 17\n",
          name, engine);
    }
    const ServerReading reading = read_metrics_page(page);
    EXPECT_EQ(std::tuple(reading.server, reading.waiting, reading.output_work), std::tuple("vLLM", 3, 2400));
    const Latencies& tokens = reading.latencies.at(LatencyKind::token);
    EXPECT_EQ(std::tuple(tokens.count, tokens.sum_s, tokens.count_up_to_s),
              std::tuple(20, 0.8, std::map<double, double>{{0.05, 16}}));
  }
}

TEST(MetricsPage, ReadsTheOtherServers) {
  const ServerReading sglang = read_metrics_page(
      "sglang:generation_tokens_total 5\nsglang:realtime_tokens_total{mode=\"decode\"} 70\n"
      "sglang:realtime_tokens_total{mode=\"prefill_cache\"} "
      "900\nsglang:realtime_tokens_total{mode=\"prefill_compute\"} 80\nsglang:num_queue_reqs 2");
  EXPECT_EQ(std::tuple(sglang.prompt_work, sglang.output_work, sglang.waiting), std::tuple(80, 70, 2));

  const ServerReading triton = read_metrics_page(R"(nv_inference_count{model="a"} 64
nv_inference_request_success{model="a"} 8
nv_inference_request_duration_us{model="a"} 4000000
nv_inference_first_response_histogram_ms_count{model="a"} 8
nv_inference_first_response_histogram_ms_sum{model="a"} 900
nv_inference_first_response_histogram_ms_bucket{model="a",le="100"} 5
nv_inference_first_response_histogram_ms_bucket{model="a",le="500"} 7
nv_inference_first_response_histogram_ms_count{model="b"} 1
nv_inference_first_response_histogram_ms_bucket{model="b",le="500"} 1)");
  EXPECT_EQ(triton.latencies.at(LatencyKind::request).sum_s, 4);
  EXPECT_EQ(triton.latencies.at(LatencyKind::first_token).count_up_to_s, (std::map<double, double>{{0.5, 8}}));

  const ServerReading llama = read_metrics_page(
      "llamacpp:tokens_predicted_total 50\nllamacpp:tokens_predicted_seconds_total 2\nllamacpp:n_decode_total 61");
  EXPECT_EQ(std::pair(llama.output_work, llama.latencies.at(LatencyKind::token).sum_s), std::pair(61.0, 2.0));
  EXPECT_THROW(read_metrics_page("<html>Welcome</html>"), Error);
}

struct Served {
  ServingTruth truth;
  WatchRecord status;
  std::map<double, double> mhz_at;
  std::string said;

  double lowest_mhz(double from_s, double to_s) const {
    return std::min_element(mhz_at.lower_bound(from_s), mhz_at.upper_bound(to_s),
                            [](auto a, auto b) { return a.second < b.second; })
        ->second;
  }
  double top_mhz() const { return mhz_at.begin()->second; }
};

Served served_under(const ServingPlan& plan, const std::vector<const char*>& targets, const PageSpoiler& spoil = {}) {
  ServerGoal goal{.max_slowdown = targets.empty() ? std::optional(0.05) : std::nullopt};
  for (const char* text : targets) goal.targets.push_back(parse_latency_target(text));
  Served served;
  set_message_sink([&](bool /*is_warning*/, const std::string& text) { served.said += text; });
  std::tie(served.truth, served.status) = tune_serving(
      plan, goal,
      [&](const LiveTuner& tuner) {
        served.mhz_at[tuner.lane_of(0).last_window().end_s] = tuner.card().ladder.mhz(tuner.rungs().front());
      },
      spoil);
  set_message_sink({});
  return served;
}

TEST(AutoServer, KeepsEveryTargetInEveryPhaseAndKnowsItsSaving) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const ServingPlan plan = ServingPlan::simulated({1, 4, 1}, 100, seed);
    const Served served = served_under(plan, {"first-token:p90=500ms", "token:p90=75ms"});
    for (const char* target : {"first-token:p90=500ms", "token:p90=75ms"})
      EXPECT_GE(served.truth.worst_share_within(parse_latency_target(target), 100), 0.9) << target << " " << seed;
    const double default_j = serve_at(plan, served.top_mhz()).joules, saved_j = default_j - served.truth.joules;
    EXPECT_GT(saved_j, 0.2 * default_j);
    EXPECT_NEAR(served.status.saved_j.value().value, saved_j, served.status.saved_j.value().error());
  }
}

TEST(AutoServer, WithNoTargetEveryMeanLatencyKeepsTheLimit) {
  const ServingPlan plan = ServingPlan::simulated({2, 5, 3}, 600, 1);
  const Served served = served_under(plan, {});
  const ServingTruth at_default = serve_at(plan, served.top_mhz());
  for (const auto& [kind, latencies] : at_default.latencies)
    EXPECT_LE(served.truth.mean_s(kind), 1.05 * at_default.mean_s(kind));
  EXPECT_LT(served.truth.joules, 0.98 * at_default.joules);
}

TEST(AutoServer, StaysAtTheDefaultAndSaysWhyWhereATargetIsMissedOrCannotBeSeen) {
  for (const auto& [target, why] :
       {std::pair{"token:p99=25ms", "even at the default"}, {"token:p90=5ms", "no histogram bucket"}}) {
    const Served served = served_under(ServingPlan::simulated({3}, 100, 0), {target});
    EXPECT_EQ(served.lowest_mhz(5, 100), served.top_mhz()) << target;
    EXPECT_NE(served.said.find(why), std::string::npos) << served.said;
  }
}

TEST(AutoServer, GoesUpAtOnceOnAQueueAFailedScrapeOrARestartAndComesBack) {
  const auto in_trouble = [](double t_s) { return t_s > 50 && t_s < 60; };
  const std::vector<PageSpoiler> troubles{
      [&](double t_s, ServerReading& page) { page.waiting = in_trouble(t_s) ? 9 : 0; },
      [&](double t_s, ServerReading& /*page*/) { in_trouble(t_s) ? throw work_failed("refused") : 0; },
      [&](double t_s, ServerReading& page) { page = in_trouble(t_s) ? ServerReading{page.server} : page; }};
  for (const PageSpoiler& trouble : troubles) {
    const Served served = served_under(ServingPlan::simulated({2}, 120, 0), {"token:p90=250ms"}, trouble);
    EXPECT_LT(served.lowest_mhz(49, 50), 0.8 * served.top_mhz());
    EXPECT_EQ(served.lowest_mhz(50.8, 60), served.top_mhz());
    EXPECT_LT(served.lowest_mhz(60, 100), 0.8 * served.top_mhz());
  }
}

}  // namespace
}  // namespace wattune
