#include "sim/scene.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "live/machine/job_machine.hpp"

namespace wattune {
namespace {

// On a real card, the first moments go to finding the job's GPUs, and any lock on them.
constexpr double kFoundAfterS = 0.6, kHeldAfterS = 2;
// A line reaches us up to this long after it was printed.
constexpr double kPipeDelayS = 0.004;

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

Performance::Performance(Scene scene, WindowSink on_window, LiveTuner::PolicyMaker make_policy)
    : scene_(std::move(scene)),
      on_window_(std::move(on_window)),
      make_policy_(std::move(make_policy)),
      random_(scene_.seed),
      tally_({.origin = Origin::simulated, .goal = scene_.goal}) {
  for (const JobPlan& plan : scene_.jobs) workers_.emplace_back(plan, scene_.card, random_());
}

bool Performance::has_ended() const { return std::ranges::all_of(workers_, &SimulatedWorker::has_ended); }

void Performance::print(int stream, std::string_view text, double t_s) {
  printed_.add(stream, text, t_s - kPipeDelayS * uniform_from(random_));
}

void Performance::run_until(double t_s) {
  for (SimulatedWorker& worker : workers_) {
    const int stream = static_cast<int>(&worker - workers_.data());
    worker.run_until(t_s, [&](int step, double size, double at_s) {
      if (scene_.steps != Scene::Steps::none) return steps_.step(scene_.steps == Scene::Steps::plain ? 1 : size, at_s);
      const int every = worker.plan().print_every;
      if (every == 0 || step % every != 0) return;
      print(stream, fmt::format("{} {} | loss {}\n", stream == 0 ? "step" : "iter", step, 200 + random_() % 99), at_s);
    });
    const bool is_found = t_s >= worker.plan().start_s + kFoundAfterS;
    if (is_found && std::ranges::count(gpus_, worker.gpus().data()) == 0) {
      for (SimulatedGpu& gpu : worker.gpus()) gpus_.push_back(&gpu);
      held_at_s_ = t_s - kFoundAfterS + kHeldAfterS;
    }
    if (worker.truth().default_s > 30) worst_slowdown_ = std::max(worst_slowdown_, worker.truth().slowdown());
  }
  for (; scene_.chatter_every_s > 0 && chatter_s_ <= t_s; chatter_s_ += scene_.chatter_every_s)
    print(-1, fmt::format("\rshards: {}/900000 ", ++chatter_), chatter_s_);
}

void Performance::release_gpus() {
  for (SimulatedGpu* gpu : gpus_) gpu->set_ceiling(scene_.card.top_mhz), gpu->set_power_limit({});
}

void Performance::update_tally() {
  tally_.update(steering_.value().tuner(), [&](Source source) { return printed_.name_of(source); });
}

void Performance::steer(double t_s) {
  if (scene_.stall.has(t_s) && scene_.stall.has(t_s - JobMachine::kLeaseS)) release_gpus();
  if (gpus_.empty() || scene_.stall.has(t_s)) return;
  if (!steering_) {
    const Card card =
        scene_.card.card(gpus_.front()->is_rationed() ? Ladder::kLowestForServers : Ladder::kLowestForJobs);
    steering_.emplace(card, scene_.goal, t_s, make_policy_).tuner().carry_over(kFoundAfterS, {});
    steering_->tuner().recall(scene_.lessons);
  }
  double drawn_j = 0;
  signals_.clear();
  for (SimulatedGpu* gpu : gpus_) {
    signals_.push_back(scene_.outage.has(t_s) ? gpu->no_signals() : gpu->signals());
    drawn_j += gpu->joules();
  }
  const bool has_steps = scene_.steps != Scene::Steps::none;
  const Freedom freedom = t_s < held_at_s_ ? Freedom::none : steps_.freedom(t_s);
  if (steering_->tick(t_s, signals_, has_steps ? steps_.take_marks() : printed_.take_marks(),
                      {freedom, scene_.rival.has(t_s), scene_.card.has_only_power_limit})) {
    follow_rungs(steering_->tuner(), scene_.card, gpus_);
    update_tally();
    if (on_window_) on_window_(steering_->tuner());
  }
  tally_.add(t_s, signals_, drawn_j);
}

SceneResult Performance::finish() {
  SceneResult result{.worst_slowdown = worst_slowdown_};
  if (steering_) {
    steering_->tuner().finish();
    update_tally();
    result.record = tally_.record();
    result.lessons = steering_->tuner().lessons();
    steering_.reset();
    release_gpus();
  }
  for (SimulatedWorker& worker : workers_) {
    const JobTruth& truth = result.jobs.emplace_back(worker.truth());
    // A GPU whose job has ended idles until the others have, and may save a little meanwhile.
    const double idle_s = worker.gpus().front().now_s() - worker.plan().start_s - worker.ran_s();
    double joules = 0;
    for (const SimulatedGpu& gpu : worker.gpus())
      joules += gpu.joules() - scene_.card.idle_w * (worker.plan().start_s + idle_s);
    result.saved_j += truth.default_j - joules;
    result.default_j += truth.default_j;
    result.possible_j += truth.default_j * worker.possible_saving(scene_.goal.max_slowdown.value_or(INFINITY));
    result.slowdown = std::max(result.slowdown, truth.slowdown());
  }
  return result;
}

SceneResult play(const Scene& scene, const WindowSink& on_window, const LiveTuner::PolicyMaker& make_policy) {
  Performance performance(scene, on_window, make_policy);
  for (double t_s = kTickS; !performance.has_ended(); t_s += performance.tick_s()) {
    performance.run_until(t_s);
    performance.steer(t_s);
  }
  return performance.finish();
}

}  // namespace wattune
