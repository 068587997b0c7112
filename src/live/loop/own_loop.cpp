#include "live/loop/own_loop.hpp"

#include <unistd.h>

#include "device/knob_errors.hpp"
#include "os/host.hpp"
#include "os/process_owner.hpp"

namespace wattune {

OwnLoop::OwnLoop(LoopJob job) : job_(std::move(job)), store_(job_), steps_to_skip_(job_.warm_up_steps) {
  refuse_if_read_only();
  job_.hold.earlier_rest = rest_clocks_of(job_.visible.required().gpus);
  job_.hold.lease_s = JobMachine::kLeaseS;
  // Among several GPUs, the job's own show only once it computes.
  if (job_.visible.was_named() || job_.visible.gpus.size() == 1)
    hold_ahead_ = std::make_unique<GpuHold>(job_.visible, job_.hold);
}

void OwnLoop::start() {
  // The job's processes may be too brief to be seen. Its GPUs are then those that work although nobody is seen there.
  const std::vector<std::string> uuids = uuids_of(job_.visible.gpus);
  Subject subject{job_.hold.running_job.value(), job_.key.workload(), {uuids.begin(), uuids.end()}};
  subject.owner = owner_of(getpid());
  meter_.emplace(job_.visible.gpus, Ticker::kMeterCpuShare);
  watch_.emplace(WatchPlan{job_.goal, job_.hold}, *meter_, std::move(subject), Around::more_work,
                 std::move(hold_ahead_));
  watch_->recall(store_.lessons());
  ticker_.emplace(
      *meter_,
      [this](const std::vector<GpuUse>& uses) {
        tick(uses);
        return watch_.value().gpus_to_watch_closely();
      },
      [this](const std::string& why) {
        watch_.value().machine().give_up({Hindrance::failure, why});
      });
}

bool OwnLoop::step(double work) {
  if (steps_to_skip_ > 0) return --steps_to_skip_, false;
  if (!watch_) start();
  steps_.step(work, monotonic_s());
  messages_.say();
  if (!has_news_.load() || !has_news_.exchange(false)) return false;
  keep_best(false);
  return true;
}

void OwnLoop::tick(const std::vector<GpuUse>& uses) {
  messages_.catch_own();
  const double now_s = monotonic_s();
  const Freedom freedom = std::min(steps_.freedom(now_s), job_.has_unknown_ranks ? Freedom::safe_step : Freedom::full);
  if (watch_.value().tick(now_s, uses, {steps_.take_marks(), freedom}) || watch_->machine().has_given_up()) publish();
}

void OwnLoop::publish() {
  const JobMachine& machine = watch_.value().machine();
  const LiveTuner* tuner = watch_->tuner();
  LoopProgress next =
      tuner != nullptr ? progress_of(*tuner, job_.goal, watch_->drawn_j(), machine.default_limit_w()) : LoopProgress{};
  next.has_ended = machine.has_given_up();
  const std::lock_guard lock(mutex_);
  progress_ = std::move(next);
  tuned_ = machine.job_gpus().gpus();
  has_news_ = true;
}

LoopProgress OwnLoop::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void OwnLoop::keep_best(bool has_ended) {
  std::unique_lock lock(mutex_);
  const auto [progress, tuned] = std::pair(progress_, tuned_);
  lock.unlock();
  store_.keep(progress, tuned, has_ended);
}

void OwnLoop::finish() {
  if (!ticker_) return;
  ticker_.reset();
  messages_.say();
  const WatchView view = watch_.value().finish();
  publish();
  keep_best(true);
  if (watch_->tuner() != nullptr) store_.conclude(view.record, view.lessons);
}

}  // namespace wattune
