// Whether the live tuner keeps its limit on jobs of random shape, and for a whole day, in simulated time.
//   benchmark_limit [JOBS [all]]
#include <fstream>
#include <map>

#include "base/log.hpp"
#include "live_score.hpp"
#include "recordings.hpp"
#include "results/results_file.hpp"

using namespace wattune;

namespace {

// Each clock was recorded once, so a stall there looks like a program that slows far more than its clock falls.
bool is_noisy(const WorkCurve& program) {
  return std::ranges::any_of(
      program.points(), [&](const auto& entry) { return entry.second.time * entry.first > 1.1 * program.top_mhz(); });
}

std::vector<std::string> traits_of(const Scene& scene) {
  const JobPlan& job = scene.jobs.front();
  std::vector<std::string> traits{"All"};
  for (const auto& [has, name] :
       {std::pair{job.phases.size() > 1, "Phases or waits"},
        {job.print_every == 0 && scene.steps == Scene::Steps::none, "Silent"},
        {scene.chatter_every_s > 0, "Beside a false counter"},
        {scene.jobs.size() > 1, "Two independent jobs"},
        {job.shares.size() > 1, "Coupled GPUs"},
        {scene.steps != Scene::Steps::none, "With a `Tuner`"},
        {scene.rival.to_s + scene.stall.to_s + scene.outage.to_s > 0, "A rival, a stall or no sensors"}}) {
    if (has) traits.emplace_back(name);
  }
  return traits;
}

// This is the hardest case, since traffic that passes a challenge by chance then hides all the loss.
Scene with_steps_and_flat_traffic(Scene scene) {
  scene.jobs.resize(1);
  scene.steps = Scene::Steps::with_work;
  for (JobPhase& phase : scene.jobs.front().phases) {
    if (phase.work) phase.work = std::make_shared<const WorkCurve>(phase.work->with_flat_traffic());
  }
  return scene;
}

void print_drawn_jobs(std::size_t count, const std::vector<WorkCurve>& programs) {
  const auto scene_of = [&](std::uint64_t seed) { return drawn_scene(seed, programs); };
  const std::vector<SceneResult> results = play_scenes(count, scene_of);
  std::map<std::string, LiveScore> scores;
  for (std::size_t seed = 0; seed < count; ++seed) {
    for (const std::string& trait : traits_of(scene_of(seed))) scores[trait].add(results[seed]);
  }
  LiveScore::print_header("Jobs of random shape");
  for (const auto& [trait, score] : scores) score.print(trait);
  score_scenes(count, [&](std::uint64_t seed) {
    return with_steps_and_flat_traffic(scene_of(seed));
  }).print("Again, each with a `Tuner` and with traffic that ignores its speed");
}

// The peak that `getrusage` gives includes that of the program which started this one.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes / 1024;
}

void print_long_jobs(const std::vector<WorkCurve>& programs) {
  LiveScore::print_header("Steady jobs");
  for (const double hours : {1, 24}) {
    const LiveScore score = score_scenes(programs.size(), [&](std::uint64_t seed) {
      const JobPlan job{.phases = {{std::make_shared<const WorkCurve>(programs[seed]), 100, 0.5}},
                        .seconds = 3600 * hours,
                        .print_every = 1};
      return Scene{.card = CardModel::ampere(), .jobs = {job}, .seed = seed};
    });
    score.print(fmt::format("{} h, in {:.0f} MB", hours, peak_megabytes()));
  }
}

}  // namespace

int main(int argc, char** argv) {
  set_message_sink([](bool /*is_warning*/, const std::string& /*text*/) {});
  const std::vector<Recording> recordings =
      group_recordings(load_measurements({recording_named("activity/a100-busy.csv")}));
  std::vector<WorkCurve> programs(recordings.begin(), recordings.end());
  if (argc <= 2) std::erase_if(programs, is_noisy);
  fmt::print("With {} of {} recorded programs.\n\n", programs.size(), recordings.size());
  print_long_jobs(programs);
  fmt::print("\n");
  print_drawn_jobs(argc > 1 ? std::stoul(argv[1]) : 10000, programs);
}
