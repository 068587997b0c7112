// What `auto` saves on recorded programs, in simulated time, beside the oracle, the best fixed clock and GEEPAFS.
//   benchmark_auto [SEEDS]
#include <fmt/core.h>

#include <future>

#include "peers/geepafs.hpp"
#include "recordings.hpp"
#include "results/results_file.hpp"
#include "sim/simulated_training.hpp"

using namespace wattune;

namespace {

const Goal kGoal{.max_slowdown = 0.05};

struct Scenario {
  const char* name;
  TrainingPlan plan;
  std::size_t stages = 1;
};

struct Score {
  double runs = 0, saved = 0, possible = 0, broken = 0, worst = 0, ever_over = 0, covered = 0;

  void add(const TrainingTruth& truth, double its_possible) {
    ++runs;
    saved += truth.saving();
    possible += its_possible;
    broken += kGoal.allows(truth.slowdown()) ? 0 : 1;
    worst = std::max(worst, truth.slowdown());
    ever_over += kGoal.allows(truth.worst_slowdown - 0.01) ? 0 : 1;
  }

  void print(const std::string& name, bool has_intervals) const {
    fmt::print("| {} | {:.1f}% | {:.0f}% | {:.1f}% | {:.1f}% | {:.1f}% | {} |\n", name, 100 * saved / runs,
               100 * saved / possible, 100 * broken / runs, 100 * worst, 100 * ever_over / runs,
               has_intervals ? fmt::format("{:.0f}%", 100 * covered / runs) : "");
    std::fflush(stdout);
  }
};

Score score_auto(const std::vector<WorkCurve>& programs, Scenario scenario, std::size_t seeds) {
  Score score;
  TrainingPlan& plan = scenario.plan;
  for (plan.seed = 0; plan.seed < seeds * programs.size(); ++plan.seed) {
    plan.stages.clear();
    double possible_w = 0, default_w = 0;
    for (std::size_t stage = 0; stage < scenario.stages; ++stage) {
      const WorkCurve& curve =
          plan.stages.emplace_back(programs[(plan.seed + stage * (1 + plan.seed / programs.size())) % programs.size()]);
      default_w += curve.at(curve.top_mhz()).power_w;
      possible_w += curve.at(curve.top_mhz()).power_w * curve.possible_saving(*kGoal.max_slowdown);
    }
    const auto [truth, status] = tune_training(plan, kGoal);
    score.add(truth, possible_w / default_w);
    const auto covers = [](const Estimate& interval, double value) {
      return interval.low <= value && value <= interval.high;
    };
    score.covered += covers(status.saved_j.value(), truth.default_j - truth.joules) &&
                             covers(status.extra_s.value(), truth.seconds - truth.default_s)
                         ? 1
                         : 0;
  }
  return score;
}

Score score_fixed_clock(const std::vector<WorkCurve>& programs) {
  Score best;
  for (const auto& [mhz, point] : programs.front().points()) {
    Score score;
    for (const WorkCurve& curve : programs)
      score.add({curve.at(mhz).time, 1 - curve.saving_at(mhz), 1, 1}, curve.possible_saving(*kGoal.max_slowdown));
    if (score.broken == 0 && score.saved >= best.saved) best = score;
  }
  return best;
}

Score score_geepafs(const std::vector<WorkCurve>& programs, std::size_t seeds) {
  Score score;
  for (std::size_t seed = 0; seed < seeds * programs.size(); ++seed) {
    const WorkCurve& curve = programs[seed % programs.size()];
    SimulatedGpu gpu(curve.top_mhz(), false, seed);
    Geepafs policy(curve, gpu, 1 / (1 + *kGoal.max_slowdown));
    score.add(run_training({.stages = {curve}}, gpu, [&] { policy.tick(); }, {}),
              curve.possible_saving(*kGoal.max_slowdown));
  }
  return score;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string path = recording_named("activity/a100-busy.csv");
  const std::size_t seeds = argc > 1 ? std::stoul(argv[1]) : 10;
  const std::vector<Recording> recordings = group_recordings(load_measurements({path}));
  const std::vector<WorkCurve> programs(recordings.begin(), recordings.end());
  const WorkCurve gemm =
      *std::ranges::max_element(programs, {}, [](const WorkCurve& one) { return one.points().begin()->second.time; });
  const std::vector<Scenario> scenarios{
      {"prints each step", {.print_every = 1, .pause_every = 400}},
      {"prints every tenth step", {.print_every = 10, .pause_every = 400}},
      {"prints, and evaluates each minute", {.print_every = 1, .pause_every = 400, .evaluation = gemm}},
      {"prints, with steps that vary by 15%", {.jitter = 0.15, .print_every = 1}},
      {"prints, and gets 10% quicker", {.drift = -0.1, .print_every = 1}},
      {"prints, and changes every two minutes", {.seconds = 360, .print_every = 1}, 3},
      {"silent, with DRAM activity", {.has_dram_activity = true}},
      {"silent, with utilisation alone", {}},
      {"silent, and changes every two minutes", {.seconds = 360}, 3},
      {"prints for an hour", {.seconds = 3600, .print_every = 1, .pause_every = 4000}}};

  fmt::print("{} recorded programs as three-minute jobs, {} seeds each, in simulated time, at a 5% limit.\n\n",
             programs.size(), seeds);
  fmt::print(
      "| Tuner and job | Saving | Of the oracle's | Over the limit | Worst slowdown | Ever over by a point | Intervals "
      "that hold |\n|---|---|---|---|---|---|---|\n");
  std::vector<std::future<Score>> scores;
  for (const Scenario& scenario : scenarios)
    scores.push_back(std::async(std::launch::async, score_auto, programs, scenario,
                                scenario.plan.seconds > 1000 ? (seeds + 4) / 5 : seeds));
  for (std::size_t i = 0; i < scores.size(); ++i)
    scores[i].get().print(fmt::format("`auto`: {}", scenarios[i].name), true);
  score_fixed_clock(programs).print("The best fixed clock", false);
  score_geepafs(programs, seeds).print("GEEPAFS's policy", false);
}
