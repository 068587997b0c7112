#pragma once

#include <atomic>
#include <list>

#include "auto/watched_job.hpp"
#include "live/machine/ticker.hpp"

namespace wattune {

// Watches any number of jobs on some GPUs, from a thread of its own.
class Watcher {
 public:
  Watcher(WatchOptions options, const Selection& selection);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  // Gets permission while the terminal is still ours, and looks for locks while the GPUs are still free. Throws if
  // there is no permission. It comes before `add`.
  void prepare_for_command();

  // For a caller that takes the first hold itself.
  const HoldOptions& hold_options() const { return options_.hold; }

  // These come before `start`.
  void use_hold(std::unique_ptr<GpuHold> hold) {
    hold_ahead_ = std::move(hold);
    options_.hold.may_prompt = false;
  }
  WatchedJob& add(Subject subject, Around start);
  void serve_every_job() {
    options_.is_one_of_many = true;
    options_.has_one_gpu = selection_.gpus.size() == 1;
  }

  void start();
  // Any thread may call these.
  void stop_tuning() { must_stop_tuning_ = true; }
  std::vector<WatchView> views() const;
  std::vector<WatchView> take_ended();
  // By all jobs so far, those that have ended included.
  double saved_j() const;
  const Meter& meter() const { return meter_; }

  // No job is ticked after this.
  void stop() { ticker_.reset(); }
  // Ends every watch, and gives those that `take_ended` has not.
  std::vector<WatchView> finish();

 private:
  void tick(const std::vector<GpuUse>& uses);
  void follow_jobs(const std::vector<GpuUse>& uses, double now_s);
  void end(WatchedJob& job);

  std::shared_ptr<GuardianClient> guardian_;
  WatchOptions options_;
  Selection selection_;
  Meter meter_;
  std::unique_ptr<GpuHold> hold_ahead_;
  std::list<WatchedJob> jobs_;
  std::map<std::string, double> unseen_since_s_;  // by UUID

  std::atomic<bool> must_stop_tuning_ = false;
  mutable std::mutex mutex_;
  std::vector<WatchView> views_, ended_;
  double ended_saved_j_ = 0;
  double next_publish_s_ = 0;
  std::optional<Ticker> ticker_;
};

}  // namespace wattune
