#pragma once

#include "control/hold.hpp"
#include "live/gpu_sense.hpp"
#include "live/machine/hindrance.hpp"
#include "live/machine/job_gpus.hpp"

namespace wattune {

// What a live tuning has of this machine: it finds a job's GPUs, reads them, and holds them whenever it may. Trouble
// that can pass only makes it let go for a while. It is the one holder of GPUs for `auto`, `run`, a Tuner and ranks.
class JobMachine {
 public:
  // A setting lapses after this long without a `look`, so that a job is not left at a trial while we are stopped.
  static constexpr double kLeaseS = 5;

  // A hold that was taken ahead is used if it has all the job's GPUs.
  JobMachine(Subject subject, HoldOptions options, std::unique_ptr<GpuHold> hold_ahead = nullptr);

  // True if the job has taken up another GPU. Without `wants_hold`, the GPUs are left to others.
  bool look(double now_s, const std::vector<GpuUse>& uses, bool wants_hold = true);
  // The job's GPUs, in the order in which it took them up.
  const std::vector<GpuSignals>& signals() const { return signals_; }
  JobGpus& job_gpus() { return job_gpus_; }
  const JobGpus& job_gpus() const { return job_gpus_; }
  // The job has a GPU by now.
  Card card(double lowest_share = Ladder::kLowestForJobs) const;

  Freedom freedom() const;
  bool is_shared() const { return is_shared_; }
  bool is_held_by_another() const { return why_untuned_.kind == Hindrance::held_by_another; }
  // The power limit as found, on a card on which no clock can be set.
  std::optional<double> default_limit_w() const;
  bool goes_by_reached_clock() const { return power_limit_ || runs_below_its_ceiling_; }
  // Null while the GPUs are not held.
  GpuHold* hold() const { return hold_.get(); }

  // Empty for the default. `power_w` is what the work draws at that rung, for a card on which no clock can be set.
  Setting setting_for(Rung rung, std::optional<double> power_w, const Ladder& ladder) const;
  // A setting for each GPU.
  void apply(const std::vector<Setting>& settings);

  // Puts the GPUs back for good. Without a reason, nothing is said.
  void give_up(const WhyUntuned& why = {});
  bool has_given_up() const { return has_given_up_; }
  // Why this tuning leaves the GPUs alone, if it does.
  const WhyUntuned& why_untuned() const { return why_untuned_; }

 private:
  // A GPU's memory traffic over the last moments.
  struct Traffic {
    std::unique_ptr<UnitActivity> watch;
    double due_s = 0;
  };

  void read(double now_s, const std::vector<GpuUse>& uses);
  void take_hold();
  void attend_hold(double now_s);
  void let_go();
  void pause(const WhyUntuned& why);
  void guarded(const std::function<void()>& work);

  JobGpus job_gpus_;
  HoldOptions options_;
  std::vector<GpuSignals> signals_;
  std::vector<Traffic> traffic_;

  std::unique_ptr<GpuHold> hold_;
  enum class Stage { unheld, surveying, ready } stage_ = Stage::unheld;
  std::optional<PowerLimit> power_limit_;
  std::optional<std::vector<Setting>> applied_;
  double now_s_ = 0, next_try_s_ = 0, next_question_s_ = 0, ready_at_s_ = 0;
  int failures_ = 0;
  bool runs_below_its_ceiling_ = false;
  bool is_shared_ = false, has_given_up_ = false;
  WhyUntuned why_untuned_;
};

}  // namespace wattune
