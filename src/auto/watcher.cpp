#include "auto/watcher.hpp"

#include <filesystem>

#include "base/log.hpp"
#include "base/text.hpp"
#include "control/ownership.hpp"
#include "device/knob_errors.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kMeterCpuShare = 0.002, kLeaseS = 5;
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

void follow_output_of(pid_t pid, JobWatch& watch) {
  const std::string errors = fmt::format("/proc/{}/fd/2", pid), output = fmt::format("/proc/{}/fd/1", pid);
  watch.follow_file(errors);
  if (std::error_code ignored; !std::filesystem::equivalent(errors, output, ignored)) watch.follow_file(output);
}

Watcher::Watcher(WatchOptions options, const Selection& selection)
    : options_(std::move(options)), selection_(selection), meter_(selection.gpus, kMeterCpuShare) {
  options_.hold.kept_guardian = &guardian_;
  options_.hold.lease_s = kLeaseS;
  options_.hold.earlier_rest = rest_clocks_of(selection.gpus);
}

Watcher::~Watcher() { stop(); }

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

JobWatch& Watcher::add(Subject subject, Around start) {
  JobWatch& watch = watches_.emplace_back(options_, meter_, std::move(subject), start);
  watch.use_hold(std::move(hold_ahead_));
  if (!options_.progress_file.empty()) watch.follow_file(options_.progress_file);
  return watch;
}

void Watcher::start() {
  thread_ = std::thread([this] {
    try {
      work();
    } catch (const std::exception& error) {
      for (JobWatch& watch : watches_) watch.give_up(error.what());
    }
  });
}

void Watcher::work() {
  // The meter reads the GPUs' state only while a span is open.
  meter_.open(Around::more_work);
  GpuUseWatch use_watch(meter_);
  for (double next_publish_s = 0;;) {
    const double now_s = monotonic_s();
    const std::vector<GpuUse>& uses = use_watch.look(now_s);
    for (JobWatch& watch : watches_) {
      if (must_stop_tuning_) watch.give_up("");
      watch.tick(monotonic_s(), uses);
    }
    std::optional<std::vector<WatchView>> views;
    if (now_s >= next_publish_s) {
      next_publish_s = now_s + kPublishEveryS;
      if (serves_every_job_) follow_jobs(uses, now_s);
      std::ranges::transform(watches_, std::back_inserter(views.emplace()), &JobWatch::view);
    }
    std::unique_lock lock(mutex_);
    if (views) views_ = std::move(*views);
    const std::chrono::duration<double> pause(now_s + WatchDriver::kTickS - monotonic_s());
    if (wake_.wait_for(lock, pause, [&] { return is_stopping_; })) return;
  }
}

void Watcher::follow_jobs(const std::vector<GpuUse>& uses, double now_s) {
  watches_.remove_if([&](JobWatch& watch) {
    const JobGpus& gpus = watch.job_gpus();
    const auto shows_its_job = [&](const GpuUse& use) { return gpus.has(use.gpu) && visible_process_on(use); };
    const ProcessId root = gpus.subject().job.root;
    const bool has_ended = root.pid != 0
                               ? !is_running(root)
                               : watch.rested_s() > kUnseenJobEndsS || std::ranges::any_of(uses, shows_its_job);
    if (has_ended) end(watch);
    return has_ended;
  });
  for (const GpuUse& use : uses) {
    double& unseen_since_s = unseen_since_s_.try_emplace(use.gpu.uuid, now_s).first->second;
    // This comes first, since finding whose a process is reads all its ancestors' files.
    if (std::ranges::any_of(watches_, [&](const JobWatch& watch) { return watch.job_gpus().has(use.gpu); })) {
      unseen_since_s = now_s;
      continue;
    }
    const auto pid = visible_process_on(use);
    const bool is_desktop = !use.processes.empty() && std::ranges::all_of(use.processes, &GpuProcess::graphics);
    const bool is_working = use.is_in_use() && use.glance.state.is_working() && !is_desktop;
    if (pid || !use.is_in_use()) unseen_since_s = now_s;
    const auto is_its = [&](const JobWatch& watch) {
      const Job& job = watch.job_gpus().subject().job;
      return pid ? belongs_to(*pid, job) : job.root.pid == 0;
    };
    if (!is_working || std::ranges::any_of(watches_, is_its)) continue;
    if (pid) {
      const Job job = job_around(*pid);
      note("{} has begun on {}.", describe_process(job.root.pid), use.gpu.label());
      follow_output_of(job.root.pid, add({job, shell_line(command_of(job.root.pid))}, Around::more_work));
    } else if (now_s > unseen_since_s + kToShowUnseenJobS) {
      const std::vector<std::string> uuids = uuids_of(selection_.gpus);
      add({.workload = "a job whose processes cannot be seen", .trusted_uuids = {uuids.begin(), uuids.end()}},
          Around::more_work);
    }
  }
}

void Watcher::end(JobWatch& watch) {
  WatchView view = watch.finish();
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

void Watcher::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::vector<WatchView> Watcher::finish() {
  stop();
  for (; !watches_.empty(); watches_.pop_front()) end(watches_.front());
  return take_ended();
}

}  // namespace wattune
