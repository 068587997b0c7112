// What `auto` saves on a language-model server, in simulated time, beside the best fixed clock in hindsight. The
// iterations are BEAM's recordings of Qwen2.5-14B on an A100, and the requests are from Azure's trace of conversations.
//   benchmark_serving [STRETCHES OF THE TRACE]
#include <fmt/core.h>

#include <fstream>

#include "base/log.hpp"
#include "base/text.hpp"
#include "recordings.hpp"
#include "sim/simulated_server.hpp"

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

std::map<int, ServingPlan::Iteration> recorded_iterations(const std::string& path) {
  std::map<int, Recording> recordings;
  for (const auto& row : numbers_in(path)) {
    if (row[3] == kContextTokens)
      recordings[static_cast<int>(row[1])].rows[{{kCoreMhz, row[0]}}] = {.time_s = row[4],
                                                                         .power_w = row[5] / 1e3 / row[4]};
  }
  std::map<int, ServingPlan::Iteration> iterations;
  for (const auto& [tokens, recording] : recordings)
    iterations.emplace(tokens,
                       ServingPlan::Iteration{recording.rows.rbegin()->second.time_s.value(), WorkCurve(recording)});
  return iterations;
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
  std::vector<std::string> targets;  // without any, the 5% limit holds
  std::vector<double> rates;
  double phase_s = 80;
};

// By how much the worst phase falls short of a target's share, or the worst mean passes its limit.
double shortfall(const ServingTruth& truth, const ServingTruth& at_default, const ServerGoal& goal, double phase_s) {
  double worst = -1;
  for (const LatencyTarget& target : goal.targets) {
    worst = std::max(worst, target.share ? *target.share - truth.worst_share_within(target, phase_s)
                                         : truth.mean_s(target.kind) / target.seconds - 1);
  }
  for (const auto& [kind, latencies] : truth.latencies) {
    if (goal.max_slowdown)
      worst = std::max(worst, truth.mean_s(kind) / at_default.mean_s(kind) - 1 - *goal.max_slowdown);
  }
  return worst;
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t stretches = argc > 1 ? std::stoul(argv[1]) : 40;
  ServingPlan plan{recorded_iterations(recording_named("serving/a100-qwen14b-iterations.csv"))};
  const auto trace = numbers_in(recording_named("serving/azure-conversations.csv"));
  const WorkCurve& clocks = plan.iterations.begin()->second.curve;
  set_message_sink([](bool /*is_warning*/, const std::string& /*text*/) {});
  const std::vector<Scenario> scenarios{{{"first-token:p90=750ms", "token:p90=75ms"}, {1, 3, 1}},
                                        {{"first-token:p90=1s", "token:p90=100ms"}, {2, 0.5, 3}},
                                        {{"first-token:p90=750ms", "token:p99=100ms"}, {0.5, 2, 1}},
                                        {{"first-token:p99=2.5s", "token:p90=75ms"}, {1, 3, 1}, 600},
                                        {{"token:mean=40ms"}, {1, 2, 1}},
                                        {{}, {1, 3, 1}},
                                        {{}, {1, 2, 1}, 1200}};

  fmt::print(
      "| Targets | Requests a second | Runs | `auto` saves | Best fixed clock | Ratio | Runs with a phase short | "
      "Worst by | Intervals that hold |\n"
      "|---|---|---|---|---|---|---|---|---|\n");
  for (const Scenario& scenario : scenarios) {
    ServerGoal goal{.max_slowdown = scenario.targets.empty() ? std::optional(0.05) : std::nullopt};
    for (const std::string& text : scenario.targets) goal.targets.push_back(parse_latency_target(text));
    double runs = 0, saved = 0, fixed = 0, missed = 0, worst = 0, covered = 0;
    for (std::size_t stretch = 0; stretch < (scenario.phase_s > 100 ? stretches / 4 : stretches); ++stretch) {
      plan.requests = traced_requests(trace, 125 * stretch, scenario.rates, scenario.phase_s);
      const ServingTruth at_default = serve_at(plan, clocks.top_mhz());
      // No tuner can keep what the default misses.
      if (shortfall(at_default, at_default, goal, scenario.phase_s) > 0) continue;
      double least_j = at_default.joules;
      for (const auto& [mhz, point] : clocks.points()) {
        const ServingTruth truth = mhz > clocks.top_mhz() / 2 ? serve_at(plan, mhz) : at_default;
        if (shortfall(truth, at_default, goal, scenario.phase_s) <= 0) least_j = std::min(least_j, truth.joules);
      }
      const auto [truth, status] = tune_serving(plan, goal);
      const double short_by = shortfall(truth, at_default, goal, scenario.phase_s),
                   saved_j = at_default.joules - truth.joules;
      ++runs;
      saved += saved_j / at_default.joules;
      fixed += 1 - least_j / at_default.joules;
      missed += short_by > 0 ? 1 : 0;
      worst = std::max(worst, short_by);
      covered += status.saved_j && status.saved_j->low <= saved_j && saved_j <= status.saved_j->high ? 1 : 0;
    }
    std::vector<std::string> rates(scenario.rates.size());
    std::ranges::transform(scenario.rates, rates.begin(), number_text);
    fmt::print("| {} | {} for {} s each | {} | {:.1f}% | {:.1f}% | {:.2f} | {} | {:.1f} points | {:.0f}% |\n",
               scenario.targets.empty() ? "none, so 5%" : join(scenario.targets, ", "), join(rates, ", "),
               scenario.phase_s, runs, 100 * saved / runs, 100 * fixed / runs, saved / fixed, missed, 100 * worst,
               100 * covered / runs);
  }
}
