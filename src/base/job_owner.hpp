#pragma once

#include <string>

namespace wattune {

// Whose a job is. A part that is unknown, or does not apply, is empty.
struct JobOwner {
  std::string user, slurm_job, pod, pod_namespace;
};

}  // namespace wattune
