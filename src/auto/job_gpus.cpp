#include "auto/job_gpus.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace wattune {

JobGpus::Seen JobGpus::sort_out(const GpuUse& use) {
  Seen seen{use.lists};
  std::erase_if(processes_, [](pid_t pid) { return !identify_process(pid); });
  std::vector<pid_t> unseen;
  for (const auto& [pid, graphics] : use.processes) {
    const bool is_visible = identify_process(pid).has_value();
    seen.has_visible = seen.has_visible || is_visible;
    if (belongs_to(pid, subject_.job) || (subject_.owns_all && !graphics)) {
      seen.has_own = true;
      processes_.insert(pid);
      for (const char* name : {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
        ranks_ = std::max(ranks_, parse_number(variable_of(pid, name).value_or("")).value_or(0));
    } else if (!graphics) {
      is_visible ? void(seen.other = pid) : unseen.push_back(pid);
    }
  }
  // One process that cannot be seen may be the job's own, under the host's number.
  if (!seen.other && unseen.size() > (seen.has_own ? 0U : 1U)) seen.other = unseen.back();
  return seen;
}

bool JobGpus::look(const std::vector<GpuUse>& uses) {
  for (const GpuUse& use : uses) {
    if (Seen& seen = by_uuid_[use.gpu.uuid]; seen.lists != use.lists) seen = sort_out(use);
  }
  const std::size_t before = gpus_.size();
  for (const GpuUse& use : uses) {
    const Seen& seen = by_uuid_[use.gpu.uuid];
    const bool is_trusted = !seen.has_visible && processes_.empty() && subject_.trusted_uuids.contains(use.gpu.uuid);
    if (use.is_in_use() && (seen.has_own || is_trusted) && !has(use.gpu)) gpus_.push_back(use.gpu);
  }
  return gpus_.size() > before;
}

std::string JobGpus::rival() const {
  for (const Gpu& gpu : gpus_) {
    if (const auto other = by_uuid_.at(gpu.uuid).other)
      return fmt::format("{} is also computing on {}", describe_process(*other), gpu.label());
  }
  return "";
}

}  // namespace wattune
