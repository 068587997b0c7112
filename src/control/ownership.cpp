#include "control/ownership.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/process_owner.hpp"

namespace wattune {
namespace {

// The driver may list a process for a moment after it has ended, and utilisation shows a second that ended up to a
// second ago.
constexpr double kPatienceS = 1.7, kRetryS = 0.1;
// A desktop stays below this.
constexpr double kRivalUtilization = 0.5;
constexpr double kLongestLookIntervalS = 2;
constexpr std::size_t kMostOthers = 16;
// The innermost launcher's comes first.
constexpr std::array kLocalRankVariables{"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                         "SLURM_LOCALID"};

// In a container, AMD's driver and NVIDIA's older ones give the host's process numbers, which mean nothing here.
bool is_visible(int pid) { return identify_process(pid).has_value(); }

std::size_t processes_with_file_open(const Job& job, const std::string& path) {
  return std::ranges::count_if(list_folder("/proc"), [&](const std::string& name) {
    const auto pid = parse_number(name);
    if (!pid || !belongs_to(static_cast<pid_t>(*pid), job)) return false;
    return std::ranges::any_of(open_files_of(static_cast<pid_t>(*pid)),
                               [&](const auto& file) { return file.second == path; });
  });
}

std::optional<std::string> rival_on(const Gpu& gpu, const std::optional<Job>& own_job, bool after_own_work) {
  const auto listed = gpu.device->processes();
  const std::vector<GpuProcess> processes = listed.value_or(std::vector<GpuProcess>{});
  const auto computing_there = [](pid_t pid) { return describe_process(pid) + " is computing there"; };
  if (own_job) {
    const auto rival = rival_among(processes, gpu, *own_job);
    return rival ? std::optional(computing_there(*rival)) : std::nullopt;
  }
  const auto computing = std::ranges::find(processes, false, &GpuProcess::graphics);
  if (computing != processes.end()) return computing_there(computing->pid);
  const bool has_desktop = !processes.empty();
  // The list may be unreadable, or may leave out other containers' processes. Then only the work itself shows.
  if (has_desktop || (listed && after_own_work)) return std::nullopt;
  const GpuState state = gpu.device->state();
  if (!state.is_working() || state.utilization < kRivalUtilization) return std::nullopt;
  return fmt::format("it is {:.0f}% in use, and the driver {}", 100 * *state.utilization,
                     listed ? "does not show by whom" : "gives no list of its processes");
}

}  // namespace

std::optional<double> local_rank_of(pid_t pid) {
  for (const char* name : kLocalRankVariables) {
    if (const auto text = variable_of(pid, name)) return parse_number(*text);
  }
  return std::nullopt;
}

std::optional<pid_t> rival_among(const std::vector<GpuProcess>& listed, const Gpu& gpu, const Job& job) {
  std::vector<pid_t> unseen;
  bool lists_own = false;
  for (const auto& [pid, graphics] : listed) {
    if (belongs_to(pid, job)) {
      lists_own = true;
    } else if (!graphics) {
      if (is_visible(pid)) return pid;
      unseen.push_back(pid);
    }
  }
  // A job that is running has to be at least one of those listed.
  const bool may_be_own =
      !lists_own && (unseen.size() <= 1 || unseen.size() <= processes_with_file_open(job, gpu.device->compute_file()));
  return unseen.empty() || may_be_own ? std::nullopt : std::optional(unseen.back());
}

Job job_of_process(pid_t pid) {
  // A launcher gives each rank a number, and has none itself. A script may stand between the two.
  const auto* name =
      std::ranges::find_if(kLocalRankVariables, [&](const char* one) { return variable_of(pid, one).has_value(); });
  const auto job_at = [](pid_t root) { return Job{"", identify_process(root).value_or(ProcessId{})}; };
  if (name == kLocalRankVariables.end()) return job_at(pid);
  // Anyone can set that variable, so another user's process, or the system's first, is never taken for the launcher.
  const std::vector<pid_t> lineage = own_lineage(pid);
  const auto launcher = std::ranges::find_if(lineage, [&](pid_t one) { return !variable_of(one, *name); });
  if (launcher != lineage.end()) {
    const bool is_init = process_name(*launcher) == "systemd" || process_name(*launcher) == "init";
    return job_at(is_init ? launcher[-1] : *launcher);
  }
  const auto above = parent_of(lineage.back());
  return job_at(above && is_slurm_step(above->pid) ? above->pid : lineage.back());
}

Job job_around(pid_t pid) {
  Job job = job_of_process(pid);
  if (job.root.pid != pid || program_of(pid).empty()) return job;
  for (auto parent = parent_of(pid); parent && program_of(parent->pid) == program_of(pid);
       parent = parent_of(parent->pid))
    job.root = *parent;
  return job;
}

std::map<std::string, std::string> find_rivals(const std::vector<Gpu>& gpus, const std::optional<Job>& own_job,
                                               Clock& clock, bool after_own_work) {
  std::vector<Gpu> suspects = gpus;
  for (const double end_s = clock.now_s() + kPatienceS;; clock.sleep_for_s(kRetryS)) {
    std::map<std::string, std::string> rivals;
    std::erase_if(suspects, [&](const Gpu& gpu) {
      const auto rival = rival_on(gpu, own_job, after_own_work);
      if (rival) rivals[gpu.uuid] = fmt::format("{} is busy: {}", gpu.label(), *rival);
      return !rival;
    });
    if (rivals.empty() || clock.now_s() >= end_s) return rivals;
  }
}

void GpuUsers::Seen::add_other(const GpuProcess& process) {
  // The driver may still list us for our heater, which has stopped by now.
  if (process.graphics || process.pid == getpid() || others.size() >= kMostOthers) return;
  others[process.pid] = describe_process(process.pid);
}

void GpuUsers::look_before(const std::vector<Gpu>& gpus, bool after_own_work) {
  for (const Gpu& gpu : gpus) {
    Seen& seen = by_uuid_[gpu.uuid];
    for (const GpuProcess& process : gpu.device->processes().value_or(std::vector<GpuProcess>{}))
      seen.add_other(process);
    seen.was_busy_before = !after_own_work && gpu.device->state().is_working();
  }
}

void GpuUsers::look(const std::vector<Gpu>& gpus, const Job& job, double now_s) {
  if (now_s < next_look_s_) return;
  first_look_s_ = first_look_s_.value_or(now_s);
  next_look_s_ = now_s + std::min(kLongestLookIntervalS, (now_s - *first_look_s_) / 10);
  for (const Gpu& gpu : gpus) {
    Seen& seen = by_uuid_[gpu.uuid];
    std::set<int> own_now;
    for (const GpuProcess& process : gpu.device->processes().value_or(std::vector<GpuProcess>{})) {
      if (seen.others.contains(process.pid)) continue;
      if (seen.own.contains(process.pid) || belongs_to(process.pid, job)) {
        own_now.insert(process.pid);
      } else if (is_visible(process.pid)) {
        seen.add_other(process);
      }
    }
    if (!own_now.empty()) seen.own = std::move(own_now);
  }
}

void GpuUsers::fill(Measurement& run) const {
  for (GpuReading& gpu : run.gpus) {
    const auto found = by_uuid_.find(gpu.uuid);
    if (found == by_uuid_.end()) continue;
    const Seen& seen = found->second;
    gpu.used_by_job = !seen.own.empty();
    for (const auto& [pid, description] : seen.others) gpu.other_processes.push_back(description);
    if (seen.others.empty() && seen.was_busy_before)
      gpu.other_processes.emplace_back("whatever was already running there, which the driver does not list");
  }
}

std::vector<Gpu> gpus_of_job(const std::vector<Gpu>& gpus, const Measurement& run) {
  // Where the job's processes were seen, that decides. They are not seen if they are too brief, or run in another
  // container. Then a GPU on which nobody else was seen comes first.
  const auto claim_of = [](const GpuReading& gpu) { return gpu.used_by_job ? 2 : gpu.other_processes.empty() ? 1 : 0; };
  for (const int least_claim : {2, 1, 0}) {
    Measurement claimed = run;
    std::erase_if(claimed.gpus, [&](const GpuReading& gpu) { return claim_of(gpu) < least_claim; });
    std::vector<Gpu> busy;
    for (const GpuReading& reading : claimed.gpus) {
      if (kept_busy(claimed, reading)) busy.push_back(*std::ranges::find(gpus, reading.uuid, &Gpu::uuid));
    }
    if (!busy.empty()) return busy;
  }
  throw work_failed(
      "the job did not keep {} busy, and on an idle GPU the lowest clock always wins. Check that it uses the GPU "
      "(--gpu chooses one) and runs for a second or more",
      gpus.size() == 1 ? gpus[0].label() : "any GPU");
}

}  // namespace wattune
