#pragma once

#include <set>

#include "base/job_owner.hpp"
#include "live/machine/gpu_use.hpp"

namespace wattune {

// Who is to be tuned.
struct Subject {
  Job job;
  std::string workload;
  // The GPUs that count as the job's if they work although none of their processes can be seen, as in a container.
  std::set<std::string> trusted_uuids;
  bool owns_all = false;     // whatever runs on those GPUs is the job
  bool shares_gpus = false;  // the user has said to go on where someone else computes too
  // The user has named these, so work there is the job's also if a daemon of that user does it, as under Ray.
  std::set<std::string> named_uuids;
  JobOwner owner;
};

// Which GPUs a job works on, and who else does.
class JobGpus {
 public:
  explicit JobGpus(Subject subject) : subject_(std::move(subject)) {}

  // True if the job has taken up another GPU.
  bool look(const std::vector<GpuUse>& uses);

  // False while they may be only GPUs on which it has an idle context beside the work of others.
  bool is_certain() const { return is_certain_; }
  // All that it has ever worked on.
  const std::vector<Gpu>& gpus() const { return gpus_; }
  bool has(const Gpu& gpu) const { return std::ranges::count(gpus_, gpu.uuid, &Gpu::uuid) > 0; }
  // Why one of them is not the job's alone; empty if all are.
  std::string rival() const;
  // Where the job has no GPU: who else of its user's has begun to work on one, and how to reach that. Empty otherwise.
  std::string hint_at_daemon() const { return gpus_.empty() ? hint_at_daemon_ : ""; }
  // Its launcher has started more ranks than it has GPUs here.
  bool spans_machines() const { return ranks_ > static_cast<double>(std::max(gpus_.size(), processes_.size())); }

  // Those that have been seen on a GPU, and still run.
  const std::set<pid_t>& processes() const { return processes_; }
  // For each of its GPUs, those that were seen there last.
  std::vector<std::vector<pid_t>> processes_by_gpu() const;
  bool has_daemons() const { return !daemons_.empty(); }
  const Subject& subject() const { return subject_; }
  void share_gpus() { subject_.shares_gpus = true; }
  void set_job(Job job) { subject_.job = std::move(job); }

 private:
  struct Seen {
    std::size_t lists = 0;
    bool has_own = false, has_visible = false;
    std::optional<pid_t> other;
    std::vector<pid_t> own;
  };

  Seen sort_out(const GpuUse& use);
  void look_for_daemon(const GpuUse& use);

  Subject subject_;
  std::map<std::string, Seen> by_uuid_;
  std::vector<Gpu> gpus_;
  std::set<pid_t> processes_;
  std::set<pid_t> daemons_;
  std::string hint_at_daemon_;
  double ranks_ = 0;
  bool is_certain_ = false;
};

}  // namespace wattune
