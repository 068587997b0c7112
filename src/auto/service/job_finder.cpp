#include "auto/service/job_finder.hpp"

#include "auto/service/job_roots.hpp"
#include "auto/service/job_wishes.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "control/service_notice.hpp"
#include "device/selection.hpp"
#include "os/process_owner.hpp"

namespace wattune {
namespace {

// A job whose processes cannot be seen is taken to have ended after this long without work.
constexpr double kUnseenJobEndsS = 30;
// A job that has just ended looks like one that cannot be seen, until the list of processes is read again.
constexpr double kToShowUnseenJobS = 8;
// A Tuner may name its limit long after the work has begun.
constexpr double kWishesEveryS = 10;
// A command line can be megabytes long.
constexpr std::size_t kLongestWorkload = 1000;

std::optional<pid_t> visible_process_on(const GpuUse& use) {
  const auto is_visible = [](const GpuProcess& one) { return !one.graphics && identify_process(one.pid); };
  const auto found = std::ranges::find_if(use.processes, is_visible);
  return found == use.processes.end() ? std::nullopt : std::optional(found->pid);
}

}  // namespace

JobFinder::Jobs JobFinder::look(const std::vector<GpuUse>& uses, double now_s, Jobs& jobs) {
  Jobs ended;
  for (auto next = jobs.begin(); next != jobs.end();) {
    const auto job = next++;
    if (!has_ended(*job, uses)) continue;
    known_.erase(&*job);
    ended.splice(ended.end(), jobs, job);
  }
  for (const GpuUse& use : uses) find_job_on(use, now_s, jobs);
  for (WatchedJob& watched : jobs) watched.guarded([&] { follow(watched, now_s, jobs); });
  return ended;
}

bool JobFinder::has_ended(const WatchedJob& watched, const std::vector<GpuUse>& uses) {
  const JobGpus& gpus = watched.gpus();
  const Job& job = gpus.subject().job;
  // A launcher may live on long after its work has left the GPU to another's.
  const auto is_taken_over = [&](const GpuUse& use) {
    const auto pid = gpus.has(use.gpu) && gpus.processes().empty() ? visible_process_on(use) : std::nullopt;
    return pid && !belongs_to(*pid, job);
  };
  if (std::ranges::any_of(uses, is_taken_over)) return true;
  return job.root.pid != 0 ? !is_running(job.root) : watched.watch().rested_s() > kUnseenJobEndsS;
}

void JobFinder::find_job_on(const GpuUse& use, double now_s, Jobs& jobs) {
  double& unseen_since_s = unseen_since_s_.try_emplace(use.gpu.uuid, now_s).first->second;
  // This comes first, since finding whose a process is reads all its ancestors' files.
  if (!use.is_in_use() || std::ranges::any_of(jobs, [&](const WatchedJob& one) { return one.gpus().has(use.gpu); })) {
    unseen_since_s = now_s;
    return;
  }
  const auto pid = visible_process_on(use);
  if (pid) unseen_since_s = now_s;
  const bool is_desktop = !use.processes.empty() && std::ranges::all_of(use.processes, &GpuProcess::graphics);
  const auto is_its = [&](const WatchedJob& watched) {
    const Job& job = watched.gpus().subject().job;
    return pid ? belongs_to(*pid, job) : job.root.pid == 0;
  };
  if (is_desktop || std::ranges::any_of(jobs, is_its)) return;
  if (pid) return begin(*pid, use.gpu, jobs);
  if (now_s <= unseen_since_s + kToShowUnseenJobS || !use.glance.state.is_working()) return;
  const std::vector<std::string> uuids = uuids_of(meter_.gpus());
  Subject subject{.workload = "a job whose processes cannot be seen", .trusted_uuids = {uuids.begin(), uuids.end()}};
  leave_untuned_unless_asked(jobs.emplace_back(options_, meter_, std::move(subject), Around::more_work, nullptr),
                             false);
}

void JobFinder::begin(pid_t worker, const Gpu& gpu, Jobs& jobs) {
  const Job job = job_of_worker(worker);
  const pid_t namesake = named_after(job, worker);
  Subject subject{job, shell_line(command_of(namesake)).substr(0, kLongestWorkload)};
  subject.owner = owner_of(worker);
  if (job.root.pid == 0) return;
  JobWishes wishes;
  std::string trouble;
  try {
    wishes = wishes_of(worker, job);
  } catch (const Error& error) {
    trouble = error.what();
  }
  note("{} has begun on {}.", printable(describe_process(namesake)), gpu.label());
  WatchedJob& watched =
      jobs.emplace_back(wishes.applied_to(options_), meter_, std::move(subject), Around::more_work, nullptr);
  watched.guarded([&] {
    if (!trouble.empty()) watched.watch().only_measure({Hindrance::bad_setting, trouble});
    if (wishes.wants_tuning == false)
      watched.watch().only_measure({Hindrance::opted_out, fmt::format("its {} is off", kTuneVariable)});
    leave_untuned_unless_asked(watched, wishes.asks_for_tuning());
    for (const pid_t pid : printers_of(job, worker)) watched.output().follow_process(pid);
  });
}

void JobFinder::leave_untuned_unless_asked(WatchedJob& watched, bool asks) const {
  if (options_.tuned_jobs == TunedJobs::none)
    watched.watch().only_measure({Hindrance::measuring_only, "the service only measures"});
  if (options_.tuned_jobs == TunedJobs::asking && !asks)
    watched.watch().only_measure(
        {Hindrance::not_asked, fmt::format("it has not asked for tuning with {}=on", kTuneVariable)});
}

void JobFinder::follow(WatchedJob& watched, double now_s, Jobs& jobs) {
  Known& known = known_[&watched];
  const std::set<pid_t>& processes = watched.gpus().processes();
  const bool has_changed = processes != known.processes;
  if (!has_changed && now_s < known.next_wishes_s) return;
  known = {processes, now_s + kWishesEveryS};
  // Of the wishes of a job's processes, the most careful one holds.
  for (const pid_t pid : processes) {
    try {
      const JobWishes wishes = wishes_of(pid, watched.gpus().subject().job);
      if (wishes.wants_tuning == false)
        watched.watch().only_measure({Hindrance::opted_out, fmt::format("its {} is off", kTuneVariable)});
      if (wishes.asks_for_tuning()) watched.watch().lift(Hindrance::not_asked);
      if (wishes.max_slowdown) watched.watch().keep_to(*wishes.max_slowdown);
    } catch (const Error& error) {
      watched.watch().only_measure({Hindrance::bad_setting, error.what()});
    }
  }
  // Ranks that were tuned apart would each take the other's slowdown for the job's own pace.
  for (WatchedJob& other : jobs) {
    const bool may_be_rank =
        &other != &watched && other.gpus().subject().owner.user == watched.gpus().subject().owner.user;
    if (has_changed && may_be_rank && are_connected(processes, other.gpus().processes())) {
      watched.be_part_of_more();
      other.be_part_of_more();
    }
  }
}

}  // namespace wattune
