#pragma once

#include "base/job_owner.hpp"
#include "cli/arguments.hpp"

namespace wattune {

// Chooses among the jobs that were tuned while they ran.
class OwnerFilter {
 public:
  void declare(Arguments& arguments) {
    arguments.text("--user", "NAME", wanted_.user, "Only this user's live jobs");
    arguments.text("--slurm-job", "NUMBER", wanted_.slurm_job, "Only those of this Slurm job");
    arguments.text("--namespace", "NAME", wanted_.pod_namespace, "Only those of this Kubernetes namespace");
  }

  bool is_given() const { return !matches({}); }
  bool matches(const JobOwner& owner) const {
    const auto agrees = [&](std::string JobOwner::*part) {
      return (wanted_.*part).empty() || wanted_.*part == owner.*part;
    };
    return agrees(&JobOwner::user) && agrees(&JobOwner::slurm_job) && agrees(&JobOwner::pod_namespace);
  }

 private:
  JobOwner wanted_;
};

}  // namespace wattune
