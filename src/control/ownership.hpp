// Whose GPU it is. A job owns the GPUs on which it or its descendants compute.
#pragma once

#include <map>
#include <set>

#include "base/clock.hpp"
#include "device/device.hpp"
#include "os/job.hpp"

namespace wattune {

// The process with its descendants. Under a launcher such as torchrun, it is the launcher with all its ranks.
Job job_of_process(pid_t pid);
// The same for a process that is one of several, also where the program itself has forked or spawned them.
Job job_around(pid_t pid);
// Its place among a launcher's processes on this machine.
std::optional<double> local_rank_of(pid_t pid);

// One of the processes that the driver lists on this GPU which computes and is not the running job's, if there is any.
// In a container the driver may give the host's numbers, which mean nothing here. As many of those are then taken for
// the job's own as it has processes that compute.
std::optional<pid_t> rival_among(const std::vector<GpuProcess>& listed, const Gpu& gpu, const Job& job);

// Why each GPU that someone else computes on is busy, by UUID. It waits a little for processes that are just ending.
// `own_job` is given where the job is already running. Right after work of our own, the utilisation still shows that
// work, so it is used only where the driver gives no process list.
std::map<std::string, std::string> find_rivals(const std::vector<Gpu>& gpus, const std::optional<Job>& own_job,
                                               Clock& clock, bool after_own_work = false);

// Watches who computes on some GPUs while a job runs.
class GpuUsers {
 public:
  // Call it before the job starts: whoever computes there now is someone else.
  void look_before(const std::vector<Gpu>& gpus, bool after_own_work);
  // It looks less often as time goes on, so it may be called freely.
  void look(const std::vector<Gpu>& gpus, const Job& job, double now_s);

  void fill(Measurement& run) const;

 private:
  struct Seen {
    std::map<int, std::string> others;
    std::set<int> own;
    bool was_busy_before = false;

    void add_other(const GpuProcess& process);
  };

  std::map<std::string, Seen> by_uuid_;
  std::optional<double> first_look_s_;
  double next_look_s_ = 0;
};

// The GPUs that the job kept busy in this run. Throws if there is none.
std::vector<Gpu> gpus_of_job(const std::vector<Gpu>& gpus, const Measurement& run);

}  // namespace wattune
