// What `auto` saves on recorded programs, in simulated time, beside the oracle, the best fixed clock and GEEPAFS.
//   benchmark_auto [SEEDS]
#include <fmt/core.h>

#include "language_models.hpp"
#include "live_score.hpp"
#include "peers/geepafs.hpp"
#include "recordings.hpp"
#include "results/results_file.hpp"

using namespace wattune;

namespace {

using Curves = std::vector<std::shared_ptr<const WorkCurve>>;

struct Scenario {
  const char* name;
  JobPlan job;
  double step_s = 0.15, jitter = 0.03;
  std::size_t stages = 1;
  std::optional<JobPhase> between;  // comes after each minute, or after each step if it is a wait
  bool has_dram_activity = false;
  Scene::Steps steps = Scene::Steps::none;
  double chatter_every_s = 0;
};

Scene scene_of(const Scenario& scenario, const Curves& programs, std::uint64_t seed) {
  Scene scene{CardModel::ampere(), {scenario.job}, {}, scenario.steps, scenario.chatter_every_s};
  scene.card.has_dram_activity = scenario.has_dram_activity;
  scene.seed = seed;
  const auto& between = scenario.between;
  const bool waits = between && !between->work && !between->is_pause;
  for (std::size_t stage = 0; stage < scenario.stages; ++stage) {
    const double seconds = waits ? scenario.step_s : between ? 60 : 120;
    scene.jobs[0].phases.push_back({programs[(seed + stage * (1 + seed / programs.size())) % programs.size()], seconds,
                                    scenario.step_s, scenario.jitter});
  }
  if (between) scene.jobs[0].phases.push_back(*between);
  return scene;
}

LiveScore score_fixed_clock(const Curves& programs) {
  LiveScore best;
  for (const auto& [mhz, point] : programs.front()->points()) {
    LiveScore score;
    for (const auto& curve : programs) {
      const WorkCurve::Point here = curve->at(mhz);
      const double possible = SimulatedWorker({{{curve}}}, CardModel::ampere(), 0).possible_saving(0.05);
      score.add({{}, 1 - here.time * here.power_w / curve->at(INFINITY).power_w, 1, possible, here.time - 1});
    }
    if (score.over == 0 && score.saved >= best.saved) best = score;
  }
  return best;
}

// Runs the scene's job under something other than Wattune.
JobTruth steered_by(const Scene& scene, const std::function<void(SimulatedWorker&)>& tick) {
  SimulatedWorker worker(scene.jobs.front(), scene.card, scene.seed);
  for (double t_s = kTickS; !worker.has_ended(); t_s += kTickS) {
    tick(worker);
    worker.run_until(t_s, [](int /*step*/, double /*size*/, double /*at_s*/) {});
  }
  return worker.truth();
}

JobTruth under_geepafs(const Scene& scene) {
  std::optional<Geepafs> policy;
  return steered_by(scene, [&](SimulatedWorker& worker) {
    if (!policy) policy.emplace(scene.card.top_mhz, worker.gpus().front(), 1 / 1.05, scene.seed);
    policy->tick(worker.work());
  });
}

LiveScore score_geepafs(const Curves& programs, std::size_t seeds) {
  LiveScore score;
  for (std::size_t seed = 0; seed < seeds * programs.size(); ++seed) {
    const Scene scene{.card = CardModel::ampere(), .jobs = {{{{programs[seed % programs.size()]}}}}, .seed = seed};
    const JobTruth truth = under_geepafs(scene);
    score.add(
        {{}, truth.saving(), 1, SimulatedWorker(scene.jobs[0], scene.card, 0).possible_saving(0.05), truth.slowdown()});
  }
  return score;
}

std::vector<std::pair<const char*, Scene>> hours_on_an_h100() {
  const auto decode = language_model_work("qwen3-8b/decode/c32", 0.75),
             one_request = language_model_work("qwen3-8b/decode/c1", 0.75),
             prefill = language_model_work("qwen3-8b/prefill/c1", 0.25);
  const auto hour_of = [](std::vector<JobPhase> phases, int print_every, double seconds = 3600) {
    return Scene{CardModel::hopper(), {{.phases = std::move(phases), .seconds = seconds, .print_every = print_every}}};
  };
  Scene capped = hour_of({{decode, 60, 0.5}}, 1);
  capped.card.has_only_power_limit = true;
  return {{"Decoding", hour_of({{decode, 60, 0.5}}, 1)},
          {"Decoding, with steps that vary by 25%", hour_of({{decode, 60, 0.5, 0.25}}, 1)},
          {"Decoding, with a log line every two minutes", hour_of({{decode, 60, 1}}, 120)},
          {"Decoding, where only the power limit can be set", capped},
          {"Prefill, at the power limit", hour_of({{prefill, 60, 0.5}}, 1)},
          {"Rollouts, then updates", hour_of({{decode, 25, 0.5, 0.03, false}, {prefill, 10, 10}}, 1)},
          {"A loaded model, busy a tenth of the time",
           hour_of({{prefill, 0.4, 0.4}, {one_request, 3.6, 0.5}, {nullptr, 30, 30, 0.6, false, true}}, 0, 360)},
          {"Requests of 0.4 s, about six seconds apart",
           hour_of({{prefill, 0.04, 0.04}, {one_request, 0.36, 0.36}, {nullptr, 6, 6, 0.6, false, true}}, 0, 225)}};
}

void print_h100(std::size_t seeds) {
  const auto scenes = hours_on_an_h100();
  const auto at = [](double mhz, const Scene& scene) {
    return steered_by(scene, [&](SimulatedWorker& worker) { worker.gpus().front().set_ceiling(mhz); });
  };
  double fixed_mhz = CardModel::hopper().top_mhz;
  while (
      std::ranges::all_of(scenes, [&](const auto& one) { return at(fixed_mhz - 15, one.second).slowdown() <= 0.05; }))
    fixed_mhz -= 15;
  const auto text_of = [](double saving, double slowdown) {
    return fmt::format("{:.1f}% at {:.1f}%", 100 * saving, 100 * slowdown);
  };
  fmt::print(
      "\n| An hour on an H100 | Possible | Wattune | Of the possible | {} MHz for all | GEEPAFS's policy |\n"
      "|---|---|---|---|---|---|\n",
      fixed_mhz);
  for (const auto& named : scenes) {
    const Scene& scene = named.second;
    const LiveScore score = score_scenes(seeds, [&](std::uint64_t seed) {
      Scene seeded = scene;
      seeded.seed = seed;
      return seeded;
    });
    const auto by_clock = [&](const JobTruth& truth) {
      return scene.card.has_only_power_limit ? "" : text_of(truth.saving(), truth.slowdown());
    };
    fmt::print("| {} | {:.1f}% | {} | {:.0f}% | {} | {} |\n", named.first, 100 * score.possible / score.runs,
               text_of(score.saved / score.runs, score.worst), 100 * score.saved / score.possible,
               by_clock(at(fixed_mhz, scene)), by_clock(under_geepafs(scene)));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t seeds = argc > 1 ? std::stoul(argv[1]) : 10;
  Curves programs;
  for (const Recording& recording : group_recordings(load_measurements({recording_named("activity/a100-busy.csv")})))
    programs.push_back(std::make_shared<const WorkCurve>(recording));
  const auto gemm = std::ranges::max(programs, {}, [](const auto& one) { return one->points().begin()->second.time; });
  const JobPhase checkpoint{.seconds = 2, .step_s = 2, .is_pause = true};
  const JobPlan prints{.print_every = 1}, hour{.seconds = 3600, .print_every = 1};
  const std::vector<Scenario> scenarios{
      {.name = "prints each step", .job = prints, .between = checkpoint},
      {.name = "prints every tenth step", .job = {.print_every = 10}, .between = checkpoint},
      {.name = "prints beside a download bar", .job = prints, .chatter_every_s = 0.1},
      {.name = "prints, and evaluates each minute", .job = prints, .between = JobPhase{gemm, 5, 0.1, 0.03, false}},
      {.name = "prints, and waits for its data", .job = prints, .between = JobPhase{nullptr, 0.1, 1}},
      {.name = "prints, with steps that vary by 15%", .job = prints, .jitter = 0.15},
      {.name = "prints, and gets 10% quicker", .job = {.growth = -0.1, .print_every = 1}},
      {.name = "prints, and changes every two minutes", .job = {.seconds = 360, .print_every = 1}, .stages = 3},
      {.name = "calls `step()`", .steps = Scene::Steps::plain},
      {.name = "silent, with DRAM activity", .has_dram_activity = true},
      {.name = "silent, with utilisation alone"},
      {.name = "silent, and changes every two minutes", .job = {.seconds = 360}, .stages = 3},
      {.name = "prints for an hour", .job = hour, .between = checkpoint},
      {.name = "prints for an hour, with steps that vary by 25%", .job = hour, .step_s = 0.5, .jitter = 0.25},
      {.name = "prints every two minutes for an hour", .job = {.seconds = 3600, .print_every = 120}, .step_s = 1}};

  fmt::print("{} recorded programs as three-minute jobs, {} seeds each, in simulated time, at a 5% limit.\n\n",
             programs.size(), seeds);
  LiveScore::print_header("Tuner and job");
  for (const Scenario& scenario : scenarios) {
    const std::size_t runs = programs.size() * (scenario.job.seconds > 1000 ? (seeds + 9) / 10 : seeds);
    score_scenes(runs, [&](std::uint64_t seed) {
      return scene_of(scenario, programs, seed);
    }).print(fmt::format("Wattune: {}", scenario.name));
  }
  score_fixed_clock(programs).print("The best fixed clock");
  score_geepafs(programs, seeds).print("GEEPAFS's policy");
  print_h100(seeds);
}
