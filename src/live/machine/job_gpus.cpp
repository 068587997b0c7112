#include "live/machine/job_gpus.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "control/ownership.hpp"

namespace wattune {

void JobGpus::look_for_daemon(const GpuUse& use) {
  const auto is_own = [&](const GpuProcess& one) { return belongs_to(one.pid, subject_.job); };
  if (subject_.job.marker.empty() || (!processes_.empty() && daemons_.empty()) ||
      std::ranges::any_of(use.processes, is_own))
    return;
  for (const auto& [pid, graphics] : use.processes) {
    if (graphics || user_of(pid) != getuid() || variable_of(pid, kJobVariable)) continue;
    if (!subject_.named_uuids.contains(use.gpu.uuid)) {
      hint_at_daemon_ =
          fmt::format("{} has worked on {}. If it does so for the job, as under Ray, add --gpu {}, or use --pid {}",
                      describe_process(pid), use.gpu.label(), use.gpu.index, pid);
    } else if (daemons_.insert(pid).second) {
      note("The work on {} is done by {}, which is taken to do it for the job.", use.gpu.label(),
           describe_process(pid));
    }
  }
}

JobGpus::Seen JobGpus::sort_out(const GpuUse& use) {
  Seen seen{use.lists};
  look_for_daemon(use);
  std::erase_if(processes_, [](pid_t pid) { return !identify_process(pid); });
  for (const auto& [pid, graphics] : use.processes) {
    seen.has_visible = seen.has_visible || (!graphics && identify_process(pid));
    if (belongs_to(pid, subject_.job) || daemons_.contains(pid) || (subject_.owns_all && !graphics)) {
      seen.has_own = true;
      processes_.insert(pid);
      seen.own.push_back(pid);
      for (const char* name : {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
        ranks_ = std::max(ranks_, parse_number(variable_of(pid, name).value_or("")).value_or(0));
    }
  }
  std::vector<GpuProcess> not_adopted = use.processes;
  std::erase_if(not_adopted, [&](const GpuProcess& one) { return daemons_.contains(one.pid); });
  if (!subject_.owns_all) seen.other = rival_among(not_adopted, use.gpu, subject_.job);
  return seen;
}

bool JobGpus::look(const std::vector<GpuUse>& uses) {
  for (const GpuUse& use : uses) {
    if (Seen& seen = by_uuid_[use.gpu.uuid]; seen.lists != use.lists) seen = sort_out(use);
  }
  // Where someone else computes too, the work may be all theirs, and the job may only have a context open there. Such a
  // GPU stands in for the job's own only until one turns up on which it works alone.
  const std::vector<std::string> before = uuids_of(gpus_);
  for (const GpuUse& use : uses) {
    const Seen& seen = by_uuid_[use.gpu.uuid];
    const bool is_trusted = !seen.has_visible && processes_.empty() && subject_.trusted_uuids.contains(use.gpu.uuid);
    if (!use.is_in_use() || !use.glance.state.is_working() || !(seen.has_own || is_trusted)) continue;
    const bool is_alone = !seen.other || subject_.shares_gpus;
    if (is_alone && !std::exchange(is_certain_, true)) gpus_.clear();
    if ((is_alone || !is_certain_) && !has(use.gpu)) gpus_.push_back(use.gpu);
  }
  return uuids_of(gpus_) != before;
}

std::vector<std::vector<pid_t>> JobGpus::processes_by_gpu() const {
  std::vector<std::vector<pid_t>> all;
  for (const Gpu& gpu : gpus_) all.push_back(by_uuid_.at(gpu.uuid).own);
  return all;
}

std::string JobGpus::rival() const {
  for (const Gpu& gpu : gpus_) {
    if (const auto other = by_uuid_.at(gpu.uuid).other)
      return fmt::format("{} is also computing on {}", describe_process(*other), gpu.label());
  }
  return "";
}

}  // namespace wattune
