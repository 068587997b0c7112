#include "auto/watcher.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "control/ownership.hpp"
#include "device/knob_errors.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kPublishEveryS = 0.5;
// A job whose processes cannot be seen is taken to have ended after this long without work.
constexpr double kUnseenJobEndsS = 30;
// A job that has just ended looks like one that cannot be seen, until the list of processes is read again.
constexpr double kToShowUnseenJobS = 8;

std::optional<pid_t> visible_process_on(const GpuUse& use) {
  const auto is_visible = [](const GpuProcess& one) { return !one.graphics && identify_process(one.pid); };
  const auto found = std::ranges::find_if(use.processes, is_visible);
  return found == use.processes.end() ? std::nullopt : std::optional(found->pid);
}

}  // namespace

Watcher::Watcher(WatchOptions options, const Selection& selection)
    : options_(std::move(options)), selection_(selection), meter_(selection.gpus, Ticker::kMeterCpuShare) {
  options_.hold.kept_guardian = &guardian_;
  options_.hold.lease_s = JobMachine::kLeaseS;
  options_.hold.earlier_rest = rest_clocks_of(selection.gpus);
}

void Watcher::prepare_for_command() {
  const HoldOptions options = options_.hold;
  options_.hold.may_prompt = false;
  try {
    auto hold = std::make_unique<GpuHold>(selection_, options);
    // Among several GPUs, the job's own show only once it computes, and the others are not to be touched.
    if (!selection_.was_named() && selection_.gpus.size() > 1) return;
    hold->survey_with_own_load(clocks_to_tune(*hold));
    hold_ahead_ = std::move(hold);
  } catch (const GpuBusy&) {  // whoever it is may have gone by the time that the job computes
  }
}

WatchedJob& Watcher::add(Subject subject, Around start) {
  return jobs_.emplace_back(options_, meter_, std::move(subject), start, std::move(hold_ahead_));
}

void Watcher::start() {
  ticker_.emplace(
      meter_, [this](const std::vector<GpuUse>& uses) { tick(uses); },
      [this](const std::string& why) {
        for (WatchedJob& job : jobs_) job.watch().machine().give_up(why);
      });
}

void Watcher::tick(const std::vector<GpuUse>& uses) {
  for (WatchedJob& job : jobs_) {
    if (must_stop_tuning_) job.watch().machine().give_up("");
    job.tick(monotonic_s(), uses);
  }
  const double now_s = monotonic_s();
  if (now_s < next_publish_s_) return;
  next_publish_s_ = now_s + kPublishEveryS;
  if (options_.is_one_of_many) follow_jobs(uses, now_s);
  std::vector<WatchView> views;
  for (const WatchedJob& job : jobs_) views.push_back(job.watch().view());
  const std::lock_guard lock(mutex_);
  views_ = std::move(views);
}

void Watcher::follow_jobs(const std::vector<GpuUse>& uses, double now_s) {
  jobs_.remove_if([&](WatchedJob& watched) {
    const JobGpus& gpus = watched.gpus();
    const auto shows_its_job = [&](const GpuUse& use) { return gpus.has(use.gpu) && visible_process_on(use); };
    const ProcessId root = gpus.subject().job.root;
    const bool has_ended =
        root.pid != 0 ? !is_running(root)
                      : watched.watch().rested_s() > kUnseenJobEndsS || std::ranges::any_of(uses, shows_its_job);
    if (has_ended) end(watched);
    return has_ended;
  });
  for (const GpuUse& use : uses) {
    double& unseen_since_s = unseen_since_s_.try_emplace(use.gpu.uuid, now_s).first->second;
    // This comes first, since finding whose a process is reads all its ancestors' files.
    if (std::ranges::any_of(jobs_, [&](const WatchedJob& watched) { return watched.gpus().has(use.gpu); })) {
      unseen_since_s = now_s;
      continue;
    }
    const auto pid = visible_process_on(use);
    const bool is_desktop = !use.processes.empty() && std::ranges::all_of(use.processes, &GpuProcess::graphics);
    const bool is_working = use.is_in_use() && use.glance.state.is_working() && !is_desktop;
    if (pid || !use.is_in_use()) unseen_since_s = now_s;
    const auto is_its = [&](const WatchedJob& watched) {
      const Job& job = watched.gpus().subject().job;
      return pid ? belongs_to(*pid, job) : job.root.pid == 0;
    };
    if (!is_working || std::ranges::any_of(jobs_, is_its)) continue;
    if (pid) {
      const Job job = job_around(*pid);
      note("{} has begun on {}.", describe_process(job.root.pid), use.gpu.label());
      add({job, shell_line(command_of(job.root.pid))}, Around::more_work).output().follow_process(job.root.pid);
    } else if (now_s > unseen_since_s + kToShowUnseenJobS) {
      const std::vector<std::string> uuids = uuids_of(selection_.gpus);
      add({.workload = "a job whose processes cannot be seen", .trusted_uuids = {uuids.begin(), uuids.end()}},
          Around::more_work);
    }
  }
}

void Watcher::end(WatchedJob& job) {
  WatchView view = job.watch().finish();
  const std::lock_guard lock(mutex_);
  std::erase_if(views_, [&](const WatchView& one) { return one.record.id == view.record.id; });
  ended_saved_j_ += view.record.saved_j.value_or(Estimate{}).value;
  ended_.push_back(std::move(view));
}

std::vector<WatchView> Watcher::views() const {
  const std::lock_guard lock(mutex_);
  return views_;
}

std::vector<WatchView> Watcher::take_ended() {
  const std::lock_guard lock(mutex_);
  return std::exchange(ended_, {});
}

double Watcher::saved_j() const {
  const std::lock_guard lock(mutex_);
  double joules = ended_saved_j_;
  for (const WatchView& view : views_) joules += view.record.saved_j.value_or(Estimate{}).value;
  return joules;
}

std::vector<WatchView> Watcher::finish() {
  stop();
  for (; !jobs_.empty(); jobs_.pop_front()) end(jobs_.front());
  return take_ended();
}

}  // namespace wattune
