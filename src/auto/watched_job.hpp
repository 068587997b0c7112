#pragma once

#include "auto/job_output.hpp"
#include "auto/server/server_watch.hpp"
#include "auto/watch_options.hpp"
#include "live/loop/handed_steps.hpp"
#include "live/machine/job_watch.hpp"

namespace wattune {

// A job that knows nothing of Wattune. Its watch gets the counters that it prints, or the page of its server.
class WatchedJob {
 public:
  WatchedJob(WatchOptions options, Meter& meter, Subject subject, Around start, std::unique_ptr<GpuHold> hold);

  void tick(double now_s, const std::vector<GpuUse>& uses);

  // Whatever goes wrong in this work ends the tuning of this job alone. Among other jobs, its messages say whose they
  // are.
  void guarded(const std::function<void()>& work);
  // It has ranks that are tuned apart from it, so it takes only the step that is safe without measuring.
  void be_part_of_more() { is_part_of_more_ = true; }

  // From now on, a Tuner in the job can hand its steps over. Gives the value of `kStepsVariable`.
  std::string open_inbox() { return inbox_.emplace().address(); }
  JobWatch& watch() { return watch_; }
  const JobWatch& watch() const { return watch_; }
  JobOutput& output() { return output_; }
  const JobGpus& gpus() const { return watch_.machine().job_gpus(); }
  void set_job(Job job) { watch_.machine().job_gpus().set_job(std::move(job)); }

 private:
  WatchPlan plan_for(const WatchOptions& options);
  void take_handed_steps();
  void say_what_is_missing();
  void hint_at_daemon();

  const WatchOptions options_;
  JobOutput output_;
  JobWatch watch_;
  ServerWatch server_;
  std::optional<StepsInbox> inbox_;
  std::map<double, std::uint64_t> loops_;  // the place of each one's counter
  std::set<pid_t> followed_;
  double hinted_s_ = 0;
  bool is_part_of_more_ = false, has_said_ranks_ = false, has_said_counter_ = false;
};

}  // namespace wattune
