#include "live/server/metrics_page.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostSeriesNames = 4096, kMostBuckets = 512;

// A latency's sum and count, and its histogram if the name ends in "_sum".
struct LatencyNames {
  LatencyKind kind;
  std::string_view sum, count;
  double unit_s = 1;
};

// Where several names are given for one thing, the first that the page has is used.
struct ServerNames {
  const char* server;
  std::string_view prefix;
  std::vector<std::string_view> prompt_work, output_work;
  std::string_view waiting;
  std::vector<LatencyNames> latencies;
};

const std::vector<ServerNames>& known_servers() {
  using enum LatencyKind;
  static const std::vector<LatencyNames> kHistograms{
      {first_token, "time_to_first_token_seconds_sum", "time_to_first_token_seconds_count"},
      {token, "inter_token_latency_seconds_sum", "inter_token_latency_seconds_count"},
      {token, "time_per_output_token_seconds_sum", "time_per_output_token_seconds_count"},
      {request, "e2e_request_latency_seconds_sum", "e2e_request_latency_seconds_count"}};
  static const std::vector<ServerNames> kServers{
      {"vLLM", "vllm:", {"prompt_tokens_total"}, {"generation_tokens_total"}, "num_requests_waiting", kHistograms},
      // SGLang's older counters move only when a request ends.
      {"SGLang",
       "sglang:",
       {"realtime_tokens_total/prefill_compute", "prompt_tokens_total"},
       {"realtime_tokens_total/decode", "generation_tokens_total"},
       "num_queue_reqs",
       kHistograms},
      {"Triton",
       "nv_inference_",
       {},
       {"count"},
       "pending_request_count",
       {{first_token, "first_response_histogram_ms_sum", "first_response_histogram_ms_count", 1e-3},
        {request, "request_duration_us", "request_success", 1e-6}}},
      {"llama.cpp",
       "llamacpp:",
       {"prompt_tokens_total"},
       {"n_decode_total", "tokens_predicted_total"},
       "requests_deferred",
       {{token, "tokens_predicted_seconds_total", "tokens_predicted_total"}}}};
  return kServers;
}

struct SampleLine {
  std::string_view name, edge, mode;
  double value = 0;
};

// `name{label="text",...} value [time]`. A label's text may hold any character, with quotes escaped.
std::optional<SampleLine> sample_in(std::string_view line) {
  SampleLine sample{line.substr(0, line.find_first_of("{ \t"))};
  line = trim(line.substr(sample.name.size()));
  for (bool has_labels = line.starts_with('{'); has_labels;) {
    const std::size_t open = line.find_first_of("\"}");
    if (open == std::string_view::npos) return std::nullopt;
    has_labels = line[open] == '"';
    std::size_t close = open + (has_labels ? 1 : 0);
    while (has_labels && close < line.size() && line[close] != '"') close += line[close] == '\\' ? 2 : 1;
    if (close >= line.size()) return std::nullopt;
    const std::size_t label_start = std::min(open, line.find_first_not_of("{, \t"));
    const std::string_view label = line.substr(label_start, open - label_start);
    if (has_labels && label == "le=") sample.edge = line.substr(open + 1, close - open - 1);
    if (has_labels && label == "mode=") sample.mode = line.substr(open + 1, close - open - 1);
    line = trim(line.substr(close + 1));
  }
  const auto value = parse_number(line.substr(0, line.find_first_of(" \t")));
  if (!(value >= 0 && value < 1e30)) return std::nullopt;
  sample.value = *value;
  return sample;
}

// The sum of the series of one name.
struct SeriesSum {
  double value = 0;
  std::size_t series = 0;
  std::map<double, SeriesSum> buckets;
};
using PageSums = std::map<std::string, SeriesSum, std::less<>>;

PageSums sums_in(std::string_view page, std::string_view prefix) {
  PageSums sums;
  for (std::size_t start = 0, end = 0; start < page.size(); start = end + 1) {
    end = std::min(page.find('\n', start), page.size());
    const std::string_view line = trim(page.substr(start, end - start));
    const auto sample = line.starts_with(prefix) ? sample_in(line.substr(prefix.size())) : std::nullopt;
    if (!sample) continue;
    SeriesSum* sum = &sums[std::string(sample->name) + (sample->mode.empty() ? "" : "/") + std::string(sample->mode)];
    if (const auto edge = parse_number(sample->edge); edge && sum->buckets.size() < kMostBuckets)
      sum = &sum->buckets[*edge];
    sum->value += sample->value;
    ++sum->series;
    if (sums.size() > kMostSeriesNames) throw bad_input("the page has more than {} metrics", kMostSeriesNames);
  }
  return sums;
}

std::optional<Latencies> latencies_in(const PageSums& sums, const LatencyNames& names) {
  const auto sum = sums.find(names.sum), count = sums.find(names.count);
  if (sum == sums.end() || count == sums.end()) return std::nullopt;
  Latencies latencies{count->second.value, sum->second.value * names.unit_s};
  const auto histogram = sums.find(std::string(names.sum.substr(0, names.sum.rfind('_'))) + "_bucket");
  if (histogram == sums.end()) return latencies;
  for (const auto& [edge, bucket] : histogram->second.buckets) {
    // Models may have edges of their own, and only those that all of them share count everything.
    if (bucket.series == count->second.series) latencies.count_up_to_s[edge * names.unit_s] = bucket.value;
  }
  return latencies;
}

}  // namespace

ServerReading read_metrics_page(std::string_view page) {
  for (const ServerNames& names : known_servers()) {
    const PageSums sums = sums_in(page, names.prefix);
    if (sums.empty()) continue;
    const auto first_of = [&](const std::vector<std::string_view>& choices) {
      const auto name = std::ranges::find_if(choices, [&](std::string_view one) { return sums.contains(one); });
      return name == choices.end() ? 0 : sums.find(*name)->second.value;
    };
    ServerReading reading{names.server, first_of(names.prompt_work), first_of(names.output_work),
                          first_of({names.waiting})};
    for (const LatencyNames& latency : names.latencies) {
      if (const auto found = latencies_in(sums, latency)) reading.latencies.emplace(latency.kind, *found);
    }
    return reading;
  }
  throw bad_input("the page has none of the metrics of vLLM, SGLang, Triton or llama.cpp");
}

bool ServerReading::is_restart_after(const ServerReading& earlier) const {
  const auto has_gone_back = [&](const auto& entry) {
    return !latencies.contains(entry.first) || latencies.at(entry.first).count < entry.second.count;
  };
  return server != earlier.server || prompt_work < earlier.prompt_work || output_work < earlier.output_work ||
         std::ranges::any_of(earlier.latencies, has_gone_back);
}

ServerReading ServerReading::since(const ServerReading& earlier) const {
  ServerReading change = *this;
  change.prompt_work -= earlier.prompt_work;
  change.output_work -= earlier.output_work;
  for (const auto& [kind, before] : earlier.latencies) {
    Latencies& now = change.latencies[kind];
    now.count -= before.count;
    now.sum_s -= before.sum_s;
    std::erase_if(now.count_up_to_s,
                  [&, &old = before](const auto& entry) { return !old.count_up_to_s.contains(entry.first); });
    for (auto& [edge_s, count] : now.count_up_to_s) count -= before.count_up_to_s.at(edge_s);
  }
  return change;
}

}  // namespace wattune
