#include "sim/scene.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "live/machine/job_machine.hpp"
#include "live/witness/printed_progress.hpp"
#include "live/witness/step_count.hpp"

namespace wattune {
namespace {

// On a real card, the first moments go to finding the job's GPUs, and any lock on them.
constexpr double kFoundAfterS = 0.6, kHeldAfterS = 2;
// A line reaches us up to this long after it was printed.
constexpr double kPipeDelayS = 0.004;

// The GPUs and the output of a scene's jobs.
class Stage {
 public:
  explicit Stage(const Scene& scene) : scene_(scene), random_(scene.seed) {
    for (const JobPlan& plan : scene.jobs) workers.emplace_back(plan, scene.card, random_());
  }

  bool has_ended() const { return std::ranges::all_of(workers, &SimulatedWorker::has_ended); }

  void run_until(double t_s) {
    for (SimulatedWorker& worker : workers) {
      const int stream = static_cast<int>(&worker - workers.data());
      worker.run_until(t_s, [&](int step, double size, double at_s) {
        if (scene_.steps != Scene::Steps::none) return steps.step(scene_.steps == Scene::Steps::plain ? 1 : size, at_s);
        const int every = worker.plan().print_every;
        if (every == 0 || step % every != 0) return;
        print(stream, fmt::format("{} {} | loss {}\n", stream == 0 ? "step" : "iter", step, 200 + random_() % 99),
              at_s);
      });
      const bool is_found = t_s >= worker.plan().start_s + kFoundAfterS;
      if (is_found && std::ranges::count(gpus, worker.gpus().data()) == 0) {
        for (SimulatedGpu& gpu : worker.gpus()) gpus.push_back(&gpu);
        held_at_s = t_s - kFoundAfterS + kHeldAfterS;
      }
      if (worker.truth().default_s > 30) worst_slowdown = std::max(worst_slowdown, worker.truth().slowdown());
    }
    for (; scene_.chatter_every_s > 0 && chatter_s_ <= t_s; chatter_s_ += scene_.chatter_every_s)
      print(-1, fmt::format("\rshards: {}/900000 ", ++chatter_), chatter_s_);
  }

  std::vector<SimulatedWorker> workers;
  std::vector<SimulatedGpu*> gpus;  // those that have been found
  PrintedProgress printed;
  StepCount steps;
  double held_at_s = INFINITY, worst_slowdown = 0;

 private:
  void print(int stream, std::string_view text, double t_s) {
    printed.add(stream, text, t_s - kPipeDelayS * uniform_from(random_));
  }

  const Scene& scene_;
  std::mt19937_64 random_;
  double chatter_s_ = 0;
  int chatter_ = 0;
};

}  // namespace

bool is_within(const std::optional<Estimate>& interval, double truth, double rounding) {
  return interval && interval->low - rounding <= truth && truth <= interval->high + rounding;
}

bool SceneResult::has_true_saving() const { return is_within(record.saved_j, saved_j, kPrintedShare * default_j); }
bool SceneResult::has_true_slowdown() const { return is_within(record.slowdown, slowdown, kPrintedShare); }

void follow_rungs(const LiveTuner& tuner, const CardModel& model, std::span<SimulatedGpu* const> gpus) {
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    model.has_only_power_limit ? gpus[gpu]->set_power_limit(tuner.power_limit_w(gpu))
                               : gpus[gpu]->set_ceiling(tuner.card().ladder.mhz(tuner.rungs()[gpu]));
  }
}

SceneResult play(const Scene& scene, const WindowSink& on_window, const LiveTuner::PolicyMaker& make_policy) {
  Stage stage(scene);
  std::optional<Steering> steering;
  WatchTally tally({.origin = Origin::simulated, .goal = scene.goal});
  const CounterNames names = [&](Source source) { return stage.printed.name_of(source); };
  std::vector<GpuSignals> signals;
  for (double t_s = kTickS; !stage.has_ended(); t_s += kTickS) {
    stage.run_until(t_s);
    if (scene.stall.has(t_s) && scene.stall.has(t_s - JobMachine::kLeaseS)) {
      for (SimulatedGpu* gpu : stage.gpus) gpu->set_ceiling(scene.card.top_mhz), gpu->set_power_limit({});
    }
    if (stage.gpus.empty() || scene.stall.has(t_s)) continue;
    if (!steering) {
      steering.emplace(scene.card.card(), scene.goal, t_s, make_policy).tuner().carry_over(kFoundAfterS, {});
      steering->tuner().recall(scene.lessons);
    }
    double drawn_j = 0;
    signals.clear();
    for (SimulatedGpu* gpu : stage.gpus) {
      signals.push_back(scene.outage.has(t_s) ? gpu->no_signals() : gpu->signals());
      drawn_j += gpu->joules();
    }
    const bool has_steps = scene.steps != Scene::Steps::none;
    const Freedom freedom = t_s < stage.held_at_s ? Freedom::none : stage.steps.freedom(t_s);
    if (steering->tick(t_s, signals, has_steps ? stage.steps.take_marks() : stage.printed.take_marks(),
                       {freedom, scene.rival.has(t_s), scene.card.has_only_power_limit})) {
      follow_rungs(steering->tuner(), scene.card, stage.gpus);
      tally.update(steering->tuner(), names);
      if (on_window) on_window(steering->tuner());
    }
    tally.add(t_s, signals, drawn_j);
  }
  steering.value().tuner().finish();
  tally.update(steering->tuner(), names);

  SceneResult result{
      .worst_slowdown = stage.worst_slowdown, .record = tally.record(), .lessons = steering->tuner().lessons()};
  for (SimulatedWorker& worker : stage.workers) {
    const JobTruth& truth = result.jobs.emplace_back(worker.truth());
    // A GPU whose job has ended idles until the others have, and may save a little meanwhile.
    const double idle_s = result.record.time_s - worker.plan().start_s - worker.ran_s();
    double joules = 0;
    for (const SimulatedGpu& gpu : worker.gpus())
      joules += gpu.joules() - scene.card.idle_w * (worker.plan().start_s + idle_s);
    result.saved_j += truth.default_j - joules;
    result.default_j += truth.default_j;
    result.possible_j += truth.default_j * worker.possible_saving(scene.goal.max_slowdown.value_or(INFINITY));
    result.slowdown = std::max(result.slowdown, truth.slowdown());
  }
  return result;
}

}  // namespace wattune
