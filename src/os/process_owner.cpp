#include "os/process_owner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/job.hpp"

namespace wattune {
namespace {

constexpr std::size_t kUidLength = 36;

std::string_view leading_digits(std::string_view text) { return text.substr(0, text.find_first_not_of("0123456789")); }

// The name of the first group on a path that is not one of those which only root can make. A job may be given its own
// group to manage, so nothing below that counts.
template <class Predicate>
std::vector<std::string_view> first_groups_below(std::string_view groups, Predicate is_roots) {
  std::vector<std::string_view> found;
  for (const std::string_view line : split(groups, '\n')) {
    const auto names = split(line.substr(std::min(line.size(), line.find(":/") + 2)), '/');
    const auto first = std::ranges::find_if_not(names, is_roots);
    if (line.find(":/") != std::string_view::npos && first != names.end()) found.push_back(*first);
  }
  return found;
}

// Slurm names the process "slurmstepd: [JOB.STEP]".
std::string slurm_job_above(pid_t pid) {
  for (auto process = identify_process(pid); process; process = parent_of(process->pid)) {
    if (!is_slurm_step(process->pid)) continue;
    const std::string title = join(command_of(process->pid), " ");
    if (const std::size_t open = title.find('['); open != std::string::npos)
      return std::string(leading_digits(std::string_view(title).substr(open + 1)));
  }
  return "";
}

// The kubelet keeps each pod's logs in a folder named NAMESPACE_POD_UID, and neither name may hold an underscore.
void name_pod(const std::string& uid, JobOwner& owner) {
  owner.pod = uid;
  for (const std::string& folder : list_folder("/var/log/pods")) {
    const auto parts = split(folder, '_');
    if (parts.size() == 3 && parts[2] == uid) owner.pod_namespace = parts[0], owner.pod = parts[1];
  }
}

}  // namespace

// Root in a container could take that name too, but has a process namespace of its own.
bool is_slurm_step(pid_t pid) {
  const auto namespace_of = [](const std::string& process) {
    std::error_code ignored;
    return std::filesystem::read_symlink(fmt::format("/proc/{}/ns/pid", process), ignored);
  };
  if (process_name(pid) != "slurmstepd" || user_of(pid) != 0) return false;
  // An ordinary user may not see root's namespaces, and judges only processes of their own.
  const auto theirs = namespace_of(std::to_string(pid));
  return theirs.empty() || theirs == namespace_of("self");
}

std::string slurm_job_in(std::string_view groups) {
  const auto is_slurms = [](std::string_view name) {
    return name == "system.slice" || name.ends_with("slurmstepd.scope") || name == "slurm" ||
           name.starts_with("slurm_") || name.starts_with("uid_");
  };
  for (const std::string_view name : first_groups_below(groups, is_slurms)) {
    if (name.starts_with("job_")) return std::string(leading_digits(name.substr(4)));
  }
  return "";
}

std::string pod_uid_in(std::string_view groups) {
  // From within a pod, other pods' paths begin by climbing out of ours.
  const auto is_kubelets = [](std::string_view name) {
    const bool is_class =
        name == "burstable" || name == "besteffort" || name.starts_with("kubepods") || name.starts_with("kubelet");
    return name == ".." || (is_class && name.find("-pod") == std::string_view::npos);
  };
  for (const std::string_view name : first_groups_below(groups, is_kubelets)) {
    const std::size_t at = name.starts_with("kube") ? name.find("-pod") + 1 : 0;
    if (!name.substr(at).starts_with("pod")) continue;
    // With systemd's groups, the dashes of the number are underscores. A static pod's has none.
    std::string uid(name.substr(at + 3, std::min(kUidLength, name.find('.') - at - 3)));
    std::ranges::replace(uid, '_', '-');
    if (uid.size() >= 32 && uid.find_first_not_of("0123456789abcdef-") == std::string::npos) return uid;
  }
  return "";
}

JobOwner owner_of(pid_t pid) {
  const auto user = user_of(pid);
  if (!user) return {};
  const std::string groups = read_small_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  JobOwner owner{user_name(*user), slurm_job_in(groups)};
  if (owner.slurm_job.empty()) owner.slurm_job = slurm_job_above(pid);
  if (const std::string uid = pod_uid_in(groups); !uid.empty()) name_pod(uid, owner);
  return owner;
}

}  // namespace wattune
