#include "auto/service/job_roots.hpp"

#include <algorithm>

#include "auto/server/server_programs.hpp"
#include "base/text.hpp"
#include "control/ownership.hpp"
#include "os/files.hpp"
#include "os/process_owner.hpp"
#include "os/sockets.hpp"

namespace wattune {
namespace {

// A worker is a copy of its parent, perhaps under a title of its own, or comes from Python's multiprocessing.
bool is_worker_of(pid_t pid, pid_t parent) {
  const std::vector<std::string> command = command_of(pid);
  const std::string line = join(command, " ");
  const bool is_copy = command == command_of(parent) || line.find("multiprocessing") != std::string::npos ||
                       (!command.empty() && command.front().find("::") != std::string::npos);
  return is_copy && !program_of(pid).empty() && program_of(pid) == program_of(parent);
}

std::vector<pid_t> lineage_within(const Job& job, pid_t worker) {
  std::vector<pid_t> lineage = own_lineage(worker);
  if (const auto root = std::ranges::find(lineage, job.root.pid); root != lineage.end())
    lineage.erase(root + 1, lineage.end());
  return lineage;
}

std::vector<TcpSocket> connections_of(const std::set<pid_t>& pids) {
  std::vector<TcpSocket> all;
  for (const pid_t pid : pids)
    std::ranges::remove_copy_if(sockets_of(pid), std::back_inserter(all), &TcpSocket::listens);
  return all;
}

}  // namespace

Job job_of_worker(pid_t pid) {
  const std::vector<pid_t> lineage = own_lineage(pid);
  const auto job_at = [](pid_t root) { return Job{"", identify_process(root).value_or(ProcessId{})}; };
  const auto is_server = [](pid_t one) { return server_started_by(command_of(one)) != nullptr; };
  auto root = std::ranges::find_if(lineage, is_server);
  if (root == lineage.end()) {
    if (Job launched = job_of_process(pid); launched.root.pid != pid) return launched;
    root = lineage.begin();
  }
  while (root + 1 != lineage.end() && is_worker_of(*root, root[1])) ++root;
  return job_at(*root);
}

pid_t named_after(const Job& job, pid_t worker) {
  const std::vector<pid_t> lineage = lineage_within(job, worker);
  return lineage.back() == job.root.pid && !is_slurm_step(job.root.pid) ? job.root.pid : worker;
}

std::vector<pid_t> printers_of(const Job& job, pid_t worker) {
  std::vector<pid_t> printers = lineage_within(job, worker);
  std::erase_if(printers, is_slurm_step);
  const std::string slurm_job = owner_of(worker).slurm_job;
  for (const std::string& name : slurm_job.empty() ? std::vector<std::string>{} : list_folder("/proc")) {
    const auto pid = static_cast<pid_t>(parse_number(name).value_or(0));
    if (pid > 0 && process_name(pid) == "srun" && user_of(pid) == user_of(worker) &&
        owner_of(pid).slurm_job == slurm_job)
      printers.push_back(pid);
  }
  return printers;
}

bool are_connected(const std::set<pid_t>& ones, const std::set<pid_t>& others) {
  const std::vector<TcpSocket> own = connections_of(ones);
  return !own.empty() && std::ranges::any_of(connections_of(others), [&](const TcpSocket& other) {
    return std::ranges::any_of(
        own, [&](const TcpSocket& one) { return one.local == other.remote && one.remote == other.local; });
  });
}

}  // namespace wattune
