#include "live/server/metrics_page.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "auto/server/server_programs.hpp"
#include "os/files.hpp"

namespace wattune {
namespace {

TEST(MetricsPage, KeepsVllmsEnginesApartAndTakesEitherNameForTokens) {
  for (const std::string name : {"vllm:inter_token_latency_seconds", "vllm:time_per_output_token_seconds"}) {
    std::string page = "# HELP vllm:num_requests_waiting x\r\n";
    for (const char* engine : {"0", "1"}) {
      page += fmt::format(
          "{0}_bucket{{engine=\"{1}\",le=\"0.05\"}} {1}\n{0}_bucket{{le=\"+Inf\",engine=\"{1}\"}} 10.0\n"
          "{0}_count{{engine=\"{1}\"}} 10.0\n{0}_sum{{engine=\"{1}\"}} 0.4\n"
          "vllm:num_requests_waiting{{note=\"a \\\"b\\\"}}, le=\",engine=\"{1}\"}} 3.0\r\n"
          "vllm:prompt_tokens_total{{engine=\"{1}\"}} 900\n"
          "vllm:prompt_tokens_by_source_total{{engine=\"{1}\",source=\"local_compute\"}} 1.2e+02 17\n",
          name, engine);
    }
    const ServerReading reading = read_metrics_page(page);
    ASSERT_EQ(reading.engines.size(), 2);
    const EngineReading& second = reading.engines.at("engine=1");
    EXPECT_EQ(std::tuple(reading.server, second.waiting, second.prompt_tokens), std::tuple("vLLM", 3, 120));
    const Latencies& tokens = second.latencies.at(LatencyKind::token);
    EXPECT_EQ(std::tuple(tokens.count, tokens.sum_s, tokens.count_up_to_s),
              std::tuple(10, 0.4, std::map<double, double>{{0.05, 1}}));
  }
}

TEST(MetricsPage, CountsSglangsQueueOnceHoweverManyRanksAndPrioritiesShowIt) {
  std::string page = R"(sglang:generation_tokens_total 5
sglang:realtime_tokens_total{mode="decode"} 70
sglang:realtime_tokens_total{mode="prefill_cache"} 900
sglang:realtime_tokens_total{mode="prefill_compute"} 80
sglang:e2e_request_latency_seconds_sum 1
sglang:e2e_request_latency_seconds_count 1
)";
  for (int rank = 0; rank < 8; ++rank)
    page += fmt::format(
        "sglang:num_queue_reqs{{tp_rank=\"{0}\",priority=\"\"}} "
        "2\nsglang:num_queue_reqs{{tp_rank=\"{0}\",priority=\"1\"}} 2\n",
        rank);
  const EngineReading engine = read_metrics_page(page).engines.at("");
  EXPECT_EQ(std::tuple(engine.prompt_tokens, engine.output_tokens, engine.waiting), std::tuple(80, 70, 2));
}

TEST(MetricsPage, KeepsATritonEnsembleApartFromItsSteps) {
  const ServerReading triton = read_metrics_page(R"(nv_inference_request_success{model="whole"} 8
nv_inference_request_duration_us{model="whole"} 4000000
nv_inference_request_success{model="step"} 8
nv_inference_request_duration_us{model="step"} 1000)");
  EXPECT_EQ(triton.engines.at("model=whole").latencies.at(LatencyKind::request).sum_s, 4);
}

TEST(MetricsPage, RefusesWhatHasNoLatencyOrTooManyEngines) {
  EXPECT_THROW(read_metrics_page("<html>Welcome</html>"), Error);
  EXPECT_THROW(read_metrics_page("vllm:num_requests_running{server=\"a\"} 2"), Error);
  std::string page;
  for (std::size_t model = 0; model <= kMostEngines; ++model)
    page += fmt::format("tgi_request_duration_sum{{model=\"{0}\"}} 1\ntgi_request_duration_count{{model=\"{0}\"}} 1\n",
                        model);
  EXPECT_THROW(read_metrics_page(page), Error);
}

TEST(MetricsPage, ReadsTheRecordedPageOfEachServer) {
  const std::filesystem::path folder =
      std::filesystem::path(__FILE__).parent_path() / "../../../shared/data/metrics-pages";
  if (!is_directory(folder)) GTEST_SKIP() << "the recordings in ../shared/data are absent";
  for (const auto& [file, server] : {std::pair{"vllm-0.36.0", "vLLM"},
                                     {"ray-vllm", "Ray Serve"},
                                     {"sglang-eight-ranks", "SGLang"},
                                     {"sglang-underscore", "SGLang"},
                                     {"tgi", "TGI"},
                                     {"dynamo", "Dynamo"},
                                     {"nim", "NIM or TensorRT-LLM"},
                                     {"trtllm", "NIM or TensorRT-LLM"}}) {
    const ServerReading reading = read_metrics_page(read_small_file(folder / (std::string(file) + ".txt")).value());
    EXPECT_EQ(reading.server, server);
    ASSERT_EQ(reading.engines.size(), 1) << file;
    EXPECT_FALSE(reading.engines.begin()->second.latencies.at(LatencyKind::token).count_up_to_s.empty()) << file;
  }
}

TEST(ServerPrograms, AreKnownByWhatIsRunAndNeverByAnArgument) {
  for (const auto& [line, name] : {std::pair{"/opt/bin/python3.12 /opt/bin/vllm serve m", "vLLM"},
                                   {"python -u -m vllm.entrypoints.openai.api_server", "vLLM"},
                                   {"python3 -m sglang.launch_server --port 1", "SGLang"},
                                   {"./llama-server", "llama.cpp"},
                                   {"/opt/tritonserver/bin/tritonserver --model-repository=m", "Triton"},
                                   {"python /usr/bin/trtllm-serve m", "TensorRT-LLM"},
                                   {"text-generation-launcher --model-id m", "TGI"},
                                   {"python3 -m nim_llm_sdk.entrypoints.launch", "NIM"},
                                   {"ray::ServeReplica:app:LLMServer", "Ray Serve"},
                                   {"python -m dynamo.vllm --model m", "Dynamo"},
                                   {"python train.py vllm serve", ""},
                                   {"python /opt/bin/vllm bench", ""},
                                   {"sh -c llama-server", ""},
                                   {"llama-server-old", ""},
                                   {"python", ""}}) {
    const auto words = split(line, ' ');
    const ServerProgram* program = server_started_by({words.begin(), words.end()});
    EXPECT_EQ(std::string(program != nullptr ? program->name : ""), name) << line;
  }
}

}  // namespace
}  // namespace wattune
