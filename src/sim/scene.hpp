// One command on simulated GPUs, steered by the real tuner.
#pragma once

#include "live/record/watch_tally.hpp"
#include "live/steering.hpp"
#include "live/witness/printed_progress.hpp"
#include "live/witness/step_count.hpp"
#include "sim/simulated_job.hpp"

namespace wattune {

struct Scene {
  struct Span {
    double from_s = 0, to_s = 0;

    bool has(double t_s) const { return from_s <= t_s && t_s < to_s; }
  };
  // A loop calls `step`, perhaps with each step's work. Its output is then not read.
  enum class Steps { none, plain, with_work };

  CardModel card;
  std::vector<JobPlan> jobs;  // independent ones
  Goal goal;
  Steps steps = Steps::none;
  // A download or a heartbeat counts on this often, whatever the GPUs do. 0 for none.
  double chatter_every_s = 0;
  // Someone else computes on the GPUs; the tuner is stopped; the sensors do not answer.
  Span rival, stall, outage;
  std::uint64_t seed = 0;
  std::vector<Lesson> lessons;  // of an earlier run
};

// Savings and slowdowns are printed to a tenth of a per cent, so they are rounded by up to this much.
inline constexpr double kPrintedShare = 0.0005;
bool is_within(const std::optional<Estimate>& interval, double truth, double rounding);

struct SceneResult {
  std::vector<JobTruth> jobs;
  double saved_j = 0, default_j = 0, possible_j = 0;
  double slowdown = 0;  // of the job that suffered most
  // The same at the end of any step after the first 30 s, at which a job might have ended.
  double worst_slowdown = 0;
  WatchRecord record;
  std::vector<Lesson> lessons;

  double saving() const { return saved_j / default_j; }
  bool has_true_saving() const;
  bool has_true_slowdown() const;
};

// Sees the tuner after each window.
using WindowSink = std::function<void(const LiveTuner&)>;

// A scene that is being played, tick by tick.
class Performance {
 public:
  explicit Performance(Scene scene, WindowSink on_window = {}, LiveTuner::PolicyMaker make_policy = {});

  void run_until(double t_s);
  void steer(double t_s);
  double tick_s() const { return steering_ && steering_->tuner().awaits_waking() ? kCloseTickS : kTickS; }
  bool has_ended() const;
  SceneResult finish();

  std::vector<SimulatedWorker>& workers() { return workers_; }
  // Null before the first GPU has been found, and after the end.
  const LiveTuner* tuner() const { return steering_ ? &steering_->tuner() : nullptr; }
  // Those that have been found, in the tuner's order.
  const std::vector<SimulatedGpu*>& gpus() const { return gpus_; }

 private:
  void print(int stream, std::string_view text, double t_s);
  void release_gpus();
  void update_tally();

  Scene scene_;
  WindowSink on_window_;
  LiveTuner::PolicyMaker make_policy_;
  std::mt19937_64 random_;
  std::vector<SimulatedWorker> workers_;
  std::vector<SimulatedGpu*> gpus_;
  std::vector<GpuSignals> signals_;
  PrintedProgress printed_;
  StepCount steps_;
  std::optional<Steering> steering_;
  WatchTally tally_;
  double held_at_s_ = INFINITY, worst_slowdown_ = 0, chatter_s_ = 0;
  int chatter_ = 0;
};

SceneResult play(const Scene& scene, const WindowSink& on_window = {}, const LiveTuner::PolicyMaker& make_policy = {});

// Of random shape. Its work is drawn, and from `recorded` too if there is any.
Scene drawn_scene(std::uint64_t seed, const std::vector<WorkCurve>& recorded = {});

// Puts a tuner's rungs in force on simulated GPUs.
void follow_rungs(const LiveTuner& tuner, const CardModel& model, std::span<SimulatedGpu* const> gpus);

}  // namespace wattune
