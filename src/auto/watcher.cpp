#include "auto/watcher.hpp"

#include "base/log.hpp"
#include "device/knob_errors.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kSearchEveryS = 0.5, kPublishEveryS = 1;

}  // namespace

Watcher::Watcher(WatchOptions options, const Selection& selection)
    : options_(std::move(options)), selection_(selection), meter_(selection.gpus, Ticker::kMeterCpuShare) {
  options_.hold.kept_guardian = &guardian_;
  options_.hold.lease_s = JobMachine::kLeaseS;
  options_.hold.earlier_rest = rest_clocks_of(selection.gpus);
}

void Watcher::keep_budget(double budget_w, const std::optional<Job>& job, bool serves_every_job) {
  HoldOptions options = options_.hold;
  options.running_job = job;
  options.force = options.force || serves_every_job;
  budget_w_ = budget_w;
  BudgetView view = keeper_.emplace(selection_, options, meter_, budget_w).view();
  const std::lock_guard lock(mutex_);
  budget_view_ = std::move(view);
}

std::optional<BudgetView> Watcher::budget() const {
  const std::lock_guard lock(mutex_);
  return budget_view_;
}

void Watcher::prepare_for_command() {
  const HoldOptions options = options_.hold;
  options_.hold.may_prompt = false;
  try {
    auto hold = std::make_unique<GpuHold>(selection_, options);
    // Among several GPUs, the job's own show only once it computes, and only a budget may touch the others.
    if (!keeper_ && !selection_.was_named() && selection_.gpus.size() > 1) return;
    hold->survey_with_own_load(clocks_to_tune(*hold));
    hold_ahead_ = std::move(hold);
  } catch (const GpuBusy&) {  // whoever it is may have gone by the time that the job computes
  }
}

WatchedJob& Watcher::add(Subject subject, Around start) {
  return jobs_.emplace_back(options_, meter_, std::move(subject), start, std::move(hold_ahead_));
}

void Watcher::serve_every_job() {
  options_.is_one_of_many = options_.hold.is_for_service = true;
  options_.has_one_gpu = selection_.gpus.size() == 1;
  finder_.emplace(options_, meter_);
  if (options_.tuned_jobs != TunedJobs::none && !is_read_only())
    notice_.emplace(selection_.gpus, options_.goal.max_slowdown);
}

void Watcher::start() {
  ticker_.emplace(
      meter_,
      [this](const std::vector<GpuUse>& uses) {
        tick(uses);
        return gpus_to_watch_closely();
      },
      [this](const std::string& why) {
        // The service has to outlast a job that it could not take up.
        if (finder_) return warn("{}", why);
        for (WatchedJob& job : jobs_) job.watch().machine().give_up({Hindrance::failure, why});
      });
}

void Watcher::tick(const std::vector<GpuUse>& seen) {
  if (keeper_) keeper_->set_budget(budget_w_);
  const std::vector<GpuUse>& uses = keeper_ ? keeper_->tick(monotonic_s(), seen, jobs_) : seen;
  for (WatchedJob& job : jobs_) {
    if (must_stop_tuning_) job.watch().machine().give_up();
    job.guarded([&] { job.tick(monotonic_s(), uses); });
  }
  const double now_s = monotonic_s();
  if (finder_ && now_s >= next_search_s_) {
    next_search_s_ = now_s + kSearchEveryS;
    end(finder_->look(uses, now_s, jobs_));
  }
  if (now_s < next_publish_s_) return;
  next_publish_s_ = now_s + kPublishEveryS;
  publish();
}

// A power budget moves its watts at its own pace.
std::vector<Gpu> Watcher::gpus_to_watch_closely() const {
  std::vector<Gpu> gpus;
  if (keeper_) return gpus;
  for (const WatchedJob& job : jobs_) std::ranges::move(job.watch().gpus_to_watch_closely(), std::back_inserter(gpus));
  return gpus;
}

void Watcher::publish() {
  const bool with_timelines = wants_timelines_.exchange(false);
  std::vector<WatchView> views;
  for (const WatchedJob& job : jobs_) views.push_back(job.watch().view(with_timelines));
  const std::lock_guard lock(mutex_);
  (with_timelines ? with_timelines_ : views_) = std::move(views);
  if (keeper_) budget_view_ = keeper_->view();
}

void Watcher::end(JobFinder::Jobs jobs) {
  for (WatchedJob& job : jobs) {
    job.watch().stop();
    const WatchRecord record = job.watch().view(false).record;
    const auto is_its = [&](const WatchView& one) { return one.record.id == record.id; };
    const std::lock_guard lock(mutex_);
    std::erase_if(views_, is_its);
    std::erase_if(with_timelines_, is_its);
    ended_saved_j_ += record.saved_j.value_or(Estimate{}).value;
  }
  const std::lock_guard lock(mutex_);
  ended_.splice(ended_.end(), jobs);
}

std::vector<WatchView> Watcher::views() const {
  const std::lock_guard lock(mutex_);
  return views_;
}

std::vector<WatchView> Watcher::take_timelines() {
  const std::lock_guard lock(mutex_);
  return std::exchange(with_timelines_, {});
}

std::vector<WatchView> Watcher::take_ended() {
  std::unique_lock lock(mutex_);
  JobFinder::Jobs jobs = std::exchange(ended_, {});
  lock.unlock();
  std::vector<WatchView> views;
  for (WatchedJob& job : jobs) views.push_back(job.watch().finish());
  return views;
}

double Watcher::saved_j() const {
  const std::lock_guard lock(mutex_);
  double joules = ended_saved_j_;
  for (const WatchView& view : views_) joules += view.record.saved_j.value_or(Estimate{}).value;
  return joules;
}

std::vector<WatchView> Watcher::finish() {
  stop();
  notice_.reset();
  end(std::exchange(jobs_, {}));
  hold_ahead_.reset();
  keeper_.reset();
  return take_ended();
}

}  // namespace wattune
