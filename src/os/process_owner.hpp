// Whose a process is, from what the kernel and the node know. Nothing that a job can set is believed.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/job_owner.hpp"

namespace wattune {

JobOwner owner_of(pid_t pid);

// Whether this is the process through which Slurm runs one of a job's steps.
bool is_slurm_step(pid_t pid);

// These take the text of /proc/PID/cgroup. They give nothing for a group that a user could have made.
std::string slurm_job_in(std::string_view groups);
std::string pod_uid_in(std::string_view groups);

}  // namespace wattune
