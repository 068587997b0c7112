// What `auto` saves on recorded programs, in simulated time, beside the oracle, the best fixed clock and GEEPAFS.
//   benchmark_auto [SEEDS]
#include <fmt/core.h>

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

LiveScore score_geepafs(const Curves& programs, std::size_t seeds) {
  LiveScore score;
  for (std::size_t seed = 0; seed < seeds * programs.size(); ++seed) {
    const auto& curve = programs[seed % programs.size()];
    SimulatedWorker worker({{{curve}}}, CardModel::ampere(), seed);
    Geepafs policy(*curve, worker.gpus().front(), 1 / 1.05, seed);
    for (double t_s = kTickS; !worker.has_ended(); t_s += kTickS) {
      policy.tick();
      worker.run_until(t_s, [](int /*step*/, double /*size*/, double /*at_s*/) {});
    }
    score.add({{}, worker.truth().saving(), 1, worker.possible_saving(0.05), worker.truth().slowdown()});
  }
  return score;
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
      {.name = "prints for 24 hours", .job = {.seconds = 86400, .print_every = 1}, .between = checkpoint}};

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
}
