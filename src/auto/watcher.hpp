#pragma once

#include <atomic>

#include "auto/budget_keeper.hpp"
#include "auto/service/job_finder.hpp"
#include "control/service_notice.hpp"
#include "live/machine/ticker.hpp"

namespace wattune {

// Watches any number of jobs on some GPUs, from a thread of its own.
class Watcher {
 public:
  Watcher(WatchOptions options, const Selection& selection);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  // It holds from now on, or this throws. It comes first. Processes other than this job's may compute on the GPUs only
  // if every job is to be served.
  void keep_budget(double budget_w, const std::optional<Job>& job, bool serves_every_job);

  // Gets permission while the terminal is still ours, and looks for locks while the GPUs are still free. Throws if
  // there is no permission. It comes before `add`.
  void prepare_for_command();

  const WatchOptions& options() const { return options_; }

  // These come before `start`.
  void use_hold(std::unique_ptr<GpuHold> hold) {
    hold_ahead_ = std::move(hold);
    options_.hold.may_prompt = false;
  }
  WatchedJob& add(Subject subject, Around start);
  void serve_every_job();

  void start();
  // Any thread may call these.
  void stop_tuning() { must_stop_tuning_ = true; }
  void set_budget(double budget_w) { budget_w_ = budget_w; }
  std::optional<BudgetView> budget() const;
  // They are a moment old, and so are brief.
  std::vector<WatchView> views() const;
  // By all jobs so far, those that have ended included.
  double saved_j() const;
  const Meter& meter() const { return meter_; }

  // The next views will have their timelines. Gives them once they have come.
  void ask_for_timelines() { wants_timelines_ = true; }
  std::vector<WatchView> take_timelines();
  // It waits for the sensors to show their end, which the thread that tunes must not do.
  std::vector<WatchView> take_ended();

  // No job is ticked after this.
  void stop() { ticker_.reset(); }
  // Ends every watch, and gives those that `take_ended` has not.
  std::vector<WatchView> finish();

 private:
  void tick(const std::vector<GpuUse>& seen);
  std::vector<Gpu> gpus_to_watch_closely() const;
  void publish();
  void end(JobFinder::Jobs jobs);

  std::shared_ptr<GuardianClient> guardian_;
  WatchOptions options_;
  Selection selection_;
  Meter meter_;
  std::optional<BudgetKeeper> keeper_;
  std::unique_ptr<GpuHold> hold_ahead_;
  JobFinder::Jobs jobs_;
  std::optional<JobFinder> finder_;
  std::optional<ServiceNotice> notice_;
  double next_search_s_ = 0, next_publish_s_ = 0;

  std::atomic<bool> must_stop_tuning_ = false, wants_timelines_ = false;
  std::atomic<double> budget_w_ = 0;
  mutable std::mutex mutex_;
  std::optional<BudgetView> budget_view_;
  std::vector<WatchView> views_, with_timelines_;
  JobFinder::Jobs ended_;
  double ended_saved_j_ = 0;
  std::optional<Ticker> ticker_;
};

}  // namespace wattune
