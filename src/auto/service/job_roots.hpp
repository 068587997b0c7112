// Which processes make one job, where the service has started none of them.
#pragma once

#include <set>

#include "os/job.hpp"

namespace wattune {

// The job of a process that computes: a server, a launcher's ranks, a program with its own workers, or the process
// alone. Programs that a script starts side by side, such as a sweep's trials, are jobs of their own.
Job job_of_worker(pid_t pid);

// The process whose command line says best what the job is.
pid_t named_after(const Job& job, pid_t worker);

// The processes whose output may show the job's progress. Under Slurm, it reaches its file through srun.
std::vector<pid_t> printers_of(const Job& job, pid_t worker);

// Whether one process of each set is connected to one of the other, as ranks are that were started by hand.
bool are_connected(const std::set<pid_t>& ones, const std::set<pid_t>& others);

}  // namespace wattune
