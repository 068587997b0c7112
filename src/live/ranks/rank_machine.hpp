#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "live/gpu_sense.hpp"
#include "live/ranks/team_messages.hpp"
#include "live/witness/step_count.hpp"

namespace wattune {

// The GPUs that one rank looks after for its team, real or simulated. They follow the leader's plan as far as the
// rank's own steps vouch for it. One thread ticks it, and another may call the rest.
class RankMachine {
 public:
  // What is known once the GPUs are held.
  struct Traits {
    Card card;
    std::string model;
    Freedom freedom = Freedom::full;
    std::optional<double> default_limit_w;  // where the power limit is the only knob
    bool goes_by_reached_clock = false;
  };

  struct Wanted {
    std::vector<Rung> rungs;
    std::optional<double> power_w;
  };

  virtual ~RankMachine() = default;

  // False once another rank has turned out to hold these GPUs. Throws if they cannot be tuned.
  virtual bool is_holder() { return true; }
  // The rank that leads is told what the job has achieved.
  virtual void keep(const LoopProgress& /*progress*/, bool /*has_ended*/) {}
  // The record has only the figures.
  virtual void conclude(const WatchRecord& /*record*/) {}

  // `traits` is null while the GPUs are not held. `drawn_j` counts from the start.
  Wanted tick(double now_s, std::span<const GpuSignals> gpus, double drawn_j, const Traits* traits);

  StepCount& steps() { return steps_; }
  void follow(const TeamPlan& plan);
  // A plan has come, so every rank has a Tuner. Until then the other ranks' GPUs are not ours to touch.
  bool has_team() const { return has_team_; }
  // The team has fallen silent, so the GPUs go to their default until the next plan.
  void hold_back();
  void report(TeamMessage& message);
  std::optional<Traits> traits() const;

 private:
  // Over the time since the last report.
  struct Sums {
    double joules = 0, busy = 0, memory = 0, mhz = 0;
  };

  Rung rung_for(std::size_t gpu, Freedom freedom) const;

  mutable std::mutex mutex_;
  StepCount steps_;
  std::optional<Traits> traits_;
  std::vector<GpuSense> senses_;
  std::vector<Sums> sums_;
  double last_s_ = 0, seconds_ = 0, carried_s_ = 0, held_back_s_ = 0, drawn_j_ = 0;
  bool is_ready_ = false, was_unready_ = false, is_hindered_ = false;
  bool has_plan_ = false, has_arrived_ = false, is_silent_ = false, has_slack_moved_ = false;

  std::atomic<bool> has_team_ = false;
  TeamPlan plan_;
  std::vector<Signature> reported_;
  std::map<double, std::vector<double>> shares_;  // by the kind of work
};

}  // namespace wattune
