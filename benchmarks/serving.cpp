// What `auto` saves on a language-model server, in simulated time, beside the best fixed clock in hindsight. The
// iterations are BEAM's recordings of Qwen2.5-14B on an A100, or follow from sweeps of Qwen3-8B on an H100. The
// requests are from Azure's trace of conversations. Servers of random shape then show whether the promises hold.
//   benchmark_serving [STRETCHES OF THE TRACE [SERVERS OF RANDOM SHAPE]]
#include <fmt/core.h>

#include <fstream>

#include "base/log.hpp"
#include "base/text.hpp"
#include "language_models.hpp"
#include "serving_score.hpp"

using namespace wattune;

namespace {

constexpr int kLongestPrompt = 2048, kLongestReply = 256;
constexpr double kContextTokens = 40000;

// Of a file with a header and no quotes. A time of day becomes seconds.
std::vector<std::vector<double>> numbers_in(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::vector<double>> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::vector<double>& row = rows.emplace_back();
    for (const std::string_view cell : split(trim(line), ',')) {
      double value = 0;
      for (const std::string_view part : split(cell.substr(cell.find(' ') + 1), ':'))
        value = 60 * value + parse_number(part).value();
      row.push_back(value);
    }
  }
  return rows;
}

ServingPlan a100_plan() {
  std::map<int, Recording> recordings;
  for (const auto& row : numbers_in(recording_named("serving/a100-qwen14b-iterations.csv"))) {
    if (row[3] == kContextTokens)
      recordings[static_cast<int>(row[1])].rows[{{kCoreMhz, row[0]}}] = {.time_s = row[4],
                                                                         .power_w = row[5] / 1e3 / row[4]};
  }
  ServingPlan plan{CardModel::ampere()};
  for (const auto& [tokens, recording] : recordings)
    plan.iterations.emplace(
        tokens, ServingPlan::Iteration{recording.rows.rbegin()->second.time_s.value(), WorkCurve(recording)});
  return plan;
}

// One token, a batch of 32 and a whole chunk of a prompt were recorded. The sizes in between are blends of the last
// two.
ServingPlan h100_plan() {
  ServingPlan plan{CardModel::hopper()};
  const auto iteration_of = [](const char* workload, double tokens) {
    const Recording rows = language_model_rows(workload, 0.5);
    return ServingPlan::Iteration{tokens * rows.rows.rbegin()->second.time_s.value() / 1000, WorkCurve(rows)};
  };
  plan.iterations.emplace(1, iteration_of("qwen3-8b/decode/c1", 1));
  const auto batch = iteration_of("qwen3-8b/decode/c32", 32), chunk = iteration_of("qwen3-8b/prefill/c1", 512);
  for (int tokens = 32; tokens <= 512; tokens *= 2) {
    Recording blend;
    for (double mhz = 345; mhz <= plan.card.top_mhz; mhz += 15) {
      const WorkCurve::Point few = batch.curve.at(mhz),
                             many = chunk.curve.at(plan.card.mhz_for(chunk.curve, mhz, INFINITY));
      const double share = (tokens - 32) / 480.0, few_s = (1 - share) * batch.seconds * few.time,
                   many_s = share * chunk.seconds * many.time;
      blend.rows[{{kCoreMhz, mhz}}] = {.time_s = few_s + many_s,
                                       .power_w = (few_s * few.power_w + many_s * many.power_w) / (few_s + many_s)};
    }
    plan.iterations.emplace(tokens,
                            ServingPlan::Iteration{blend.rows.rbegin()->second.time_s.value(), WorkCurve(blend)});
  }
  return plan;
}

// The trace's sizes and bursts, stretched to each phase's rate.
std::vector<ServingPlan::Request> traced_requests(const std::vector<std::vector<double>>& trace, std::size_t row,
                                                  const std::vector<double>& rates, double phase_s) {
  std::vector<ServingPlan::Request> requests;
  for (std::size_t phase = 0; phase < rates.size(); ++phase) {
    const auto count = static_cast<std::size_t>(rates[phase] * phase_s);
    if (row + count >= trace.size()) row = 0;
    const double first_s = trace[row][0], length_s = trace.at(row + count)[0] - first_s;
    for (const std::size_t end = row + count; row < end; ++row) {
      requests.push_back({phase_s * (static_cast<double>(phase) + (trace[row][0] - first_s) / length_s),
                          std::min(kLongestPrompt, static_cast<int>(trace[row][1])),
                          std::min(kLongestReply, static_cast<int>(trace[row][2]))});
    }
  }
  return requests;
}

struct Scenario {
  bool is_h100 = false;
  std::vector<std::string> targets;  // without any, the 5% limit holds
  std::vector<double> rates;
  double phase_s = 200;
  std::size_t clients = 0;

  ServerGoal goal() const {
    ServerGoal goal{.max_slowdown = targets.empty() ? std::optional(0.05) : std::nullopt};
    for (const std::string& text : targets) goal.targets.push_back(parse_latency_target(text));
    return goal;
  }

  std::string load() const {
    if (clients > 0) return fmt::format("{} clients", clients);
    std::vector<std::string> texts(rates.size());
    std::ranges::transform(rates, texts.begin(), number_text);
    return fmt::format("{} a second, for {} s{}", join(texts, ", "), phase_s, rates.size() > 1 ? " each" : "");
  }
};

// Of the clocks that keep the goal. The latencies only grow as the clock falls, so the search ends at the first that
// does not.
double least_fixed_j(const ServingScene& scene, const ServingTruth& at_default, double phase_s) {
  double least_j = at_default.joules;
  for (double mhz = scene.plan.card.top_mhz; mhz >= 345; mhz -= 30) {
    const ServingTruth truth = serve_at(scene.plan, mhz);
    if (shortfall(truth, at_default, scene.goal, phase_s) > 0) break;
    least_j = std::min(least_j, truth.joules);
  }
  return least_j;
}

// Gives the ratio of the savings.
double print_scenario(const Scenario& scenario, ServingPlan plan, const std::vector<std::vector<double>>& trace,
                      std::size_t stretches) {
  ServingScene scene{std::move(plan), scenario.goal()};
  scene.plan.clients = scenario.clients;
  const double phase_s = scenario.clients > 0 ? INFINITY : scenario.phase_s;
  ServingScore score;
  double fixed = 0;
  for (std::size_t stretch = 0; stretch < (scenario.phase_s > 600 ? (stretches + 3) / 4 : stretches); ++stretch) {
    scene.plan.requests = traced_requests(trace, 125 * stretch, scenario.rates, scenario.phase_s);
    const ServingResult result = tune_serving(scene);
    // No tuner can keep what the default misses.
    if (shortfall(result.at_default, result.at_default, scene.goal, phase_s) > 0) continue;
    fixed += 1 - least_fixed_j(scene, result.at_default, phase_s) / result.at_default.joules;
    score.add(result, scene.goal, phase_s);
  }
  fmt::print("| {} | {} | {} | {} | {:.1f}% | {:.1f}% | {:.2f} | {}\n", scenario.is_h100 ? "H100" : "A100",
             scenario.targets.empty() ? "none, so 5%" : join(scenario.targets, ", "), scenario.load(), score.runs,
             100 * score.saved / score.runs, 100 * fixed / score.runs, score.saved / fixed, score.promises());
  std::fflush(stdout);
  return score.saved / fixed;
}

void print_drawn_servers(std::size_t count) {
  std::map<std::string, ServingScore> scores;
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    const ServingScene scene = drawn_serving_scene(seed);
    const ServingResult result = tune_serving(scene);
    for (const auto& [has, name] : {std::pair{true, "All"},
                                    {scene.goal.targets.empty(), "With no target"},
                                    {scene.plan.clients > 0, "Closed loops"},
                                    {scene.gap.to_s > 0, "Gaps in the page, and restarts"},
                                    {scene.is_behind_a_proxy && !scene.neighbour, "Behind a proxy"},
                                    {scene.neighbour.has_value(), "With a wrong page"}}) {
      if (has) scores[name].add(result, scene.goal, INFINITY);
    }
  }
  fmt::print("| Servers of random shape | Runs | Saving | {}\n|---|---|---|---|---|---|\n", ServingScore::kPromises);
  for (const auto& [name, score] : scores)
    fmt::print("| {} | {} | {:.1f}% | {}\n", name, score.runs, 100 * score.saved / score.runs, score.promises());
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t stretches = argc > 1 ? std::stoul(argv[1]) : 20;
  const auto trace = numbers_in(recording_named("serving/azure-conversations.csv"));
  set_message_sink([](bool /*is_warning*/, const std::string& /*text*/) {});
  const std::vector<Scenario> scenarios{{false, {"first-token:p90=750ms", "token:p90=75ms"}, {1, 3, 1}, 80},
                                        {false, {"first-token:p90=1s", "token:p90=100ms"}, {2, 0.5, 3}, 80},
                                        {false, {"first-token:p90=750ms", "token:p99=100ms"}, {0.5, 2, 1}, 80},
                                        {false, {"first-token:p99=2.5s", "token:p90=75ms"}, {1, 3, 1}, 1200},
                                        {false, {"token:mean=40ms"}, {1, 2, 1}, 80},
                                        {false, {}, {1, 3, 1}},
                                        {false, {}, {1, 2, 1}, 1200},
                                        {true, {"first-token:p90=100ms", "token:p90=25ms"}, {3, 14, 3}},
                                        {true, {"first-token:p90=100ms", "token:p90=25ms"}, {0.2, 3, 1}, 1200},
                                        {true, {"first-token:p90=500ms", "token:p90=50ms"}, {4}, 600},
                                        {true, {"first-token:p90=500ms", "token:p90=50ms"}, {7}, 600, 16},
                                        {true, {}, {3, 10, 3}},
                                        {true, {}, {0.2}, 600},
                                        {true, {}, {0.2, 3, 1}, 1200}};
  fmt::print(
      "| Card | Targets | Requests | Runs | `auto` saves | Best fixed clock | Ratio | "
      "{}\n|---|---|---|---|---|---|---|---|---|---|\n",
      ServingScore::kPromises);
  double ratios = 0;
  for (const Scenario& scenario : scenarios)
    ratios += print_scenario(scenario, scenario.is_h100 ? h100_plan() : a100_plan(), trace, stretches);
  fmt::print("\nThe mean ratio is {:.2f}.\n\n", ratios / static_cast<double>(scenarios.size()));
  print_drawn_servers(argc > 2 ? std::stoul(argv[2]) : 2000);
}
