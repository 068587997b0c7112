#pragma once

#include "auto/job_gpus.hpp"
#include "auto/tuning_stretch.hpp"
#include "live/watch_tally.hpp"
#include "os/file_follower.hpp"

namespace wattune {

// What others may see of a job that is being watched.
struct WatchView {
  WatchRecord record;
  WatchPhase phase = WatchPhase::waiting;
  std::vector<Gpu> gpus;
  std::string program;
  bool has_given_up = false;
};

// One job from its start to its end: it finds the job's GPUs, tunes them whenever it can, and measures them throughout.
class JobWatch {
 public:
  JobWatch(const WatchOptions& options, Meter& meter, Subject subject, Around start);

  // These come before the first tick. A hold that was taken ahead is used if it has all the job's GPUs.
  void use_hold(std::unique_ptr<GpuHold> hold) { hold_ahead_ = std::move(hold); }
  void set_root(ProcessId root) { job_gpus_.set_root(root); }
  void follow_file(const std::string& path) { logs_.emplace_back(path); }
  bool follows_a_file() const { return !logs_.empty(); }

  // The job is only measured from now on. Without a reason, nothing is said.
  void give_up(const std::string& why);

  void tick(double now_s, const std::vector<GpuUse>& uses);
  // Puts the GPUs back, and waits for the sensors to show the end.
  WatchView finish();

  WatchView view() const;
  const JobGpus& job_gpus() const { return job_gpus_; }
  double rested_s() const { return last_s_ - worked_at_s_; }
  // Any thread may hand it output.
  PrintedProgress& printed() { return printed_; }

 private:
  Glance glance_at(double now_s, const std::vector<GpuUse>& uses, std::optional<double>& memory_utilization) const;
  void tune(const Glance& glance, double passed_s);
  void start_tuning();
  void stop_tuning();
  void pause(const std::string& why);

  const WatchOptions& options_;
  Meter& meter_;
  JobGpus job_gpus_;
  PrintedProgress printed_;
  std::vector<FileFollower> logs_;
  WatchTally tally_;
  SpanId whole_run_;
  std::vector<GpuGlance> at_start_;
  double start_s_, last_s_, worked_at_s_;

  std::unique_ptr<GpuHold> hold_ahead_;
  std::optional<TuningStretch> tuning_;
  WatchPhase phase_ = WatchPhase::waiting;
  double next_try_s_ = 0, untuned_work_s_ = 0;
  std::string why_untuned_;
  bool has_given_up_ = false;
};

}  // namespace wattune
