#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "auto/job_watch.hpp"

namespace wattune {

// Runs `auto` on a thread of its own, so that nothing which the job's output waits for can hold a GPU at a trial.
class Watcher {
 public:
  Watcher(WatchOptions options, const Selection& selection);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  // Gets permission while the terminal is still ours, and looks for locks while the GPUs are still free. Throws if
  // there is no permission. It comes before `add`.
  void prepare_for_command();

  // These come before `start`.
  JobWatch& add(Subject subject, Around start);
  void serve_every_job() { serves_every_job_ = true; }

  void start();
  // Any thread may call these.
  void stop_tuning() { must_stop_tuning_ = true; }
  std::vector<WatchView> views() const;
  std::vector<WatchView> take_ended();
  // By all jobs so far, those that have ended included.
  double saved_j() const;
  const Meter& meter() const { return meter_; }

  // Ends every watch, and gives those that `take_ended` has not.
  std::vector<WatchView> finish();

 private:
  void work();
  void follow_jobs(const std::vector<GpuUse>& uses, double now_s);
  void end(JobWatch& watch);
  void stop();

  std::shared_ptr<GuardianClient> guardian_;
  WatchOptions options_;
  Selection selection_;
  Meter meter_;
  std::unique_ptr<GpuHold> hold_ahead_;
  std::list<JobWatch> watches_;
  bool serves_every_job_ = false;
  std::map<std::string, double> unseen_since_s_;  // by UUID

  std::atomic<bool> must_stop_tuning_ = false;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopping_ = false;
  std::vector<WatchView> views_, ended_;
  double ended_saved_j_ = 0;
  std::thread thread_;
};

// Has the watch read the process's output, where that goes to a file.
void follow_output_of(pid_t pid, JobWatch& watch);

}  // namespace wattune
