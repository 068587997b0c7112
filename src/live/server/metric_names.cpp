#include "live/server/metric_names.hpp"

namespace wattune {
namespace {

using enum LatencyKind;

// Several servers have taken over vLLM's names.
MetricNames named_as_in_vllm(const char* server, MetricNames::Choices prefixes, bool reports_at_request_end = false) {
  return {
      .server = server,
      .prefixes = std::move(prefixes),
      // The plain total includes tokens that came from the cache, and cost nothing.
      .prompt_tokens = {"prompt_tokens_by_source_total/local_compute", "prompt_tokens_total"},
      .output_tokens = {"generation_tokens_total"},
      .steps = {"iteration_tokens_total_count"},
      .running = {"num_requests_running"},
      .waiting = {"num_requests_waiting_by_reason/capacity", "num_requests_waiting"},
      .latencies = {
          {first_token, "time_to_first_token_seconds_sum", "time_to_first_token_seconds_count", reports_at_request_end},
          {token, "inter_token_latency_seconds_sum", "inter_token_latency_seconds_count"},
          {token, "time_per_output_token_seconds_sum", "time_per_output_token_seconds_count", reports_at_request_end},
          {request, "e2e_request_latency_seconds_sum", "e2e_request_latency_seconds_count"}}};
}

MetricNames sglang() {
  MetricNames names = named_as_in_vllm("SGLang", {"sglang:", "sglang_"});
  // The older counters move only when a request ends.
  names.prompt_tokens = {"realtime_tokens_total/prefill_compute", "prompt_tokens_total"};
  names.output_tokens = {"realtime_tokens_total/decode", "generation_tokens_total"};
  names.running = {"num_running_reqs"};
  names.waiting = {"num_queue_reqs"};
  return names;
}

}  // namespace

const std::vector<MetricNames>& known_metric_names() {
  static const std::vector<MetricNames> kNames{
      named_as_in_vllm("vLLM", {"vllm:"}),
      named_as_in_vllm("Ray Serve", {"ray_vllm:", "ray_vllm_"}),
      sglang(),
      named_as_in_vllm("TensorRT-LLM", {"trtllm_", "trtllm:"}, true),
      {.server = "Triton",
       .prefixes = {"nv_inference_"},
       .steps = {"exec_count", "count"},
       .waiting = {"pending_request_count"},
       .latencies = {{first_token, "first_response_histogram_ms_sum", "first_response_histogram_ms_count", false, 1e-3},
                     {request, "request_duration_us", "request_success", false, 1e-6}},
       .counts_requests_twice = true},
      {.server = "llama.cpp",
       .prefixes = {"llamacpp:"},
       .prompt_tokens = {"prompt_tokens_total"},
       .output_tokens = {"tokens_predicted_total"},
       .steps = {"n_decode_total"},
       .running = {"requests_processing"},
       .waiting = {"requests_deferred"},
       .latencies = {{token, "tokens_predicted_seconds_total", "tokens_predicted_total", true}}},
      {.server = "TGI",
       .prefixes = {"tgi_"},
       .prompt_tokens = {"request_input_length_sum"},
       .output_tokens = {"request_generated_tokens_sum"},
       .steps = {"batch_inference_count"},
       .running = {"batch_current_size"},
       .waiting = {"queue_size"},
       .latencies = {{token, "request_mean_time_per_token_duration_sum", "request_mean_time_per_token_duration_count",
                      true},
                     {request, "request_duration_sum", "request_duration_count"}}},
      {.server = "Dynamo",
       .prefixes = {"dynamo_frontend_"},
       .prompt_tokens = {"input_sequence_tokens_sum"},
       .output_tokens = {"output_tokens_total", "output_sequence_tokens_sum"},
       .running = {"inflight_requests"},
       .waiting = {"queued_requests"},
       .latencies = {{first_token, "time_to_first_token_seconds_sum", "time_to_first_token_seconds_count"},
                     {token, "inter_token_latency_seconds_sum", "inter_token_latency_seconds_count"},
                     {request, "request_duration_seconds_sum", "request_duration_seconds_count"}}},
      // Which of the two it is does not show, so its latencies are taken to come late.
      named_as_in_vllm("NIM or TensorRT-LLM", {""}, true)};
  return kNames;
}

}  // namespace wattune
