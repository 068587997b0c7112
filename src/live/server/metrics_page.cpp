#include "live/server/metrics_page.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "live/server/metric_names.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostSeries = 1 << 16, kMostBuckets = 512;
constexpr double kLargestFigure = 1e18;

// These tell one engine or model from another. Series that differ only in other labels are added up.
constexpr std::array<std::string_view, 5> kEngineLabels{"model_name", "model", "version", "engine", "WorkerId"};
constexpr std::array<std::string_view, 3> kPartLabels{"mode", "source", "reason"};
// Every rank of one engine shows the same figures.
constexpr std::array<std::string_view, 3> kRankLabels{"tp_rank", "pp_rank", "moe_ep_rank"};

struct SampleLine {
  std::string name, engine;
  std::optional<double> edge;
  bool is_other_rank = false, is_one_priority = false;
  double value = 0;

  void take_label(std::string_view label, std::string_view text) {
    const auto is_among = [&](const auto& labels) { return std::ranges::count(labels, label) > 0; };
    if (label == "le") edge = parse_number(text).value_or(INFINITY);
    if (is_among(kPartLabels)) name += fmt::format("/{}", text);
    if (is_among(kEngineLabels)) engine += fmt::format("{}{}={}", engine.empty() ? "" : " ", label, excerpt(text));
    is_other_rank = is_other_rank || (is_among(kRankLabels) && text != "0");
    is_one_priority = is_one_priority || (label == "priority" && !text.empty());
  }
};

// `name{label="text",...} value [time]`. A label's text may hold any character, with quotes escaped.
std::optional<SampleLine> sample_in(std::string_view line) {
  SampleLine sample{std::string(line.substr(0, line.find_first_of("{ \t")))};
  line = trim(line.substr(sample.name.size()));
  for (bool has_labels = line.starts_with('{'); has_labels;) {
    const std::size_t open = line.find_first_of("\"}");
    if (open == std::string_view::npos) return std::nullopt;
    has_labels = line[open] == '"';
    std::size_t close = open + (has_labels ? 1 : 0);
    while (has_labels && close < line.size() && line[close] != '"') close += line[close] == '\\' ? 2 : 1;
    if (close >= line.size()) return std::nullopt;
    const std::string_view label = line.substr(std::min(open, line.find_first_not_of("{, \t")));
    if (has_labels)
      sample.take_label(label.substr(0, label.find_first_of("= \"")), line.substr(open + 1, close - open - 1));
    line = trim(line.substr(close + 1));
  }
  const auto value = parse_number(line.substr(0, line.find_first_of(" \t")));
  if (!(value >= 0 && value < kLargestFigure)) return std::nullopt;
  sample.value = *value;
  return sample;
}

// The series of one name and one engine.
struct SeriesSum {
  // Where a figure is also given for each priority, the series without one has the total.
  std::optional<double> total;
  double of_priorities = 0;

  void add(const SampleLine& sample) {
    sample.is_one_priority ? of_priorities += sample.value : *(total = total.value_or(0)) += sample.value;
  }
  double value() const { return total.value_or(of_priorities); }
};

struct EngineSums {
  std::map<std::string, SeriesSum, std::less<>> figures;
  std::map<std::string, std::map<double, SeriesSum>, std::less<>> histograms;

  std::optional<double> first_of(const MetricNames::Choices& names) const {
    const auto name = std::ranges::find_if(names, [&](std::string_view one) { return figures.contains(one); });
    return name == names.end() ? std::nullopt : std::optional(figures.find(*name)->second.value());
  }

  // `name` is that of the histogram's sum or count.
  std::map<double, double> histogram_beside(std::string_view name, double count, double unit = 1) const {
    std::map<double, double> buckets;
    const auto histogram = histograms.find(fmt::format("{}_bucket", name.substr(0, name.rfind('_'))));
    if (histogram == histograms.end()) return buckets;
    for (const auto& [edge, bucket] : histogram->second) {
      if (edge >= 0 && edge < kLargestFigure) buckets[edge * unit] = std::min(bucket.value(), count);
    }
    return buckets;
  }

  std::optional<Latencies> latencies(const LatencyNames& names) const {
    const auto sum = first_of({names.sum}), count = first_of({names.count});
    if (!sum || !count) return std::nullopt;
    return Latencies{*count, *sum * names.unit_s, histogram_beside(names.sum, *count, names.unit_s),
                     names.come_at_request_end};
  }
};

std::map<std::string, EngineSums> sums_in(std::string_view page, std::string_view prefix) {
  std::map<std::string, EngineSums> engines;
  std::size_t series = 0;
  for (std::size_t start = 0, end = 0; start < page.size(); start = end + 1) {
    end = std::min(page.find('\n', start), page.size());
    const std::string_view line = trim(page.substr(start, end - start));
    if (!line.starts_with(prefix) || line.starts_with('#')) continue;
    const auto sample = sample_in(line.substr(prefix.size()));
    if (!sample || sample->is_other_rank) continue;
    if (++series > kMostSeries) throw bad_input("the page has more than {} series", kMostSeries);
    EngineSums& sums = engines[sample->engine];
    if (!sample->edge) {
      sums.figures[sample->name].add(*sample);
    } else if (auto& buckets = sums.histograms[sample->name]; buckets.size() < kMostBuckets) {
      buckets[*sample->edge].add(*sample);
    }
  }
  return engines;
}

EngineReading engine_in(const EngineSums& sums, const MetricNames& names) {
  EngineReading engine{sums.first_of(names.prompt_tokens).value_or(0), sums.first_of(names.output_tokens).value_or(0),
                       sums.first_of(names.steps).value_or(0), sums.first_of(names.running),
                       sums.first_of(names.waiting).value_or(0)};
  if (!names.steps.empty()) engine.steps_up_to_tokens = sums.histogram_beside(names.steps.front(), engine.steps);
  for (const LatencyNames& latency : names.latencies) {
    if (const auto found = sums.latencies(latency)) engine.latencies.emplace(latency.kind, *found);
  }
  return engine;
}

}  // namespace

ServerReading read_metrics_page(std::string_view page) {
  for (const MetricNames& names : known_metric_names()) {
    for (const std::string_view prefix : names.prefixes) {
      if (page.find(prefix) == std::string_view::npos) continue;
      ServerReading reading{names.server, {}, names.counts_requests_twice};
      bool has_latencies = false;
      for (const auto& [labels, sums] : sums_in(page, prefix)) {
        EngineReading engine = engine_in(sums, names);
        has_latencies = has_latencies || !engine.latencies.empty();
        // A Triton may list hundreds of models that are never asked for.
        if (!engine.latencies.empty() && (engine.has_worked() || reading.engines.empty()))
          reading.engines.emplace(labels, std::move(engine));
      }
      if (reading.engines.size() > kMostEngines)
        throw bad_input("the page has more than {} engines or models", kMostEngines);
      if (has_latencies) return reading;
    }
  }
  throw bad_input("the page shows no latency of a server that Wattune knows");
}

}  // namespace wattune
