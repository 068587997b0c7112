#include "os/job.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <map>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kGraceS = 2;
constexpr double kGiveUpS = 5;  // a process stuck in the driver cannot be killed

struct ProcessStatus {
  pid_t parent;
  std::uint64_t started;
};

// Empty for a process that has ended, even if nobody has collected it yet.
std::optional<ProcessStatus> status_of(pid_t pid) {
  const std::string text = read_small_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view(text).substr(name_end + 2), ' ');
  constexpr std::size_t kState = 0, kParent = 1, kThreads = 17, kStarted = 19;
  if (fields.size() <= kStarted || (fields[kState] == "Z" && fields[kThreads] == "1")) return std::nullopt;
  return ProcessStatus{static_cast<pid_t>(parse_number(fields[kParent]).value_or(0)),
                       static_cast<std::uint64_t>(parse_number(fields[kStarted]).value_or(0))};
}

bool carries_marker(pid_t pid, const std::string& marker) {
  return !marker.empty() && variable_of(pid, kJobVariable) == marker;
}

// The running members of the job. `known` keeps those seen before, which may since have lost their parent.
std::vector<pid_t> find_members(const std::string& marker, std::map<pid_t, std::uint64_t>& known) {
  std::multimap<pid_t, ProcessId> others_by_parent;
  std::vector<ProcessId> members;
  for (const std::string& name : list_folder("/proc")) {
    const auto pid = static_cast<pid_t>(parse_number(name).value_or(0));
    const auto status = pid > 1 && pid != getpid() ? status_of(pid) : std::nullopt;
    if (!status) continue;
    if ((known.contains(pid) && known[pid] == status->started) || carries_marker(pid, marker)) {
      members.push_back({pid, status->started});
    } else {
      others_by_parent.emplace(status->parent, ProcessId{pid, status->started});
    }
  }
  std::vector<pid_t> pids;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const ProcessId member = members[i];
    known[member.pid] = member.started;
    if (kill(member.pid, 0) == 0) pids.push_back(member.pid);
    const auto [first, last] = others_by_parent.equal_range(member.pid);
    for (auto child = first; child != last; ++child) members.push_back(child->second);
  }
  return pids;
}

}  // namespace

std::optional<ProcessId> identify_process(pid_t pid) {
  const auto status = status_of(pid);
  if (!status) return std::nullopt;
  return ProcessId{pid, status->started};
}

bool is_running(const ProcessId& process) {
  const auto status = status_of(process.pid);
  return status && status->started == process.started;
}

std::string process_name(pid_t pid) {
  return std::string(trim(read_small_file(fmt::format("/proc/{}/comm", pid)).value_or("")));
}

std::optional<ProcessId> parent_of(pid_t pid) {
  const auto status = status_of(pid);
  return status ? identify_process(status->parent) : std::nullopt;
}

std::optional<std::string> variable_of(pid_t pid, std::string_view name) {
  const std::string variables = read_small_file(fmt::format("/proc/{}/environ", pid)).value_or("");
  for (const std::string_view entry : split(variables, '\0')) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      return std::string(entry.substr(name.size() + 1));
  }
  return std::nullopt;
}

std::vector<std::string> command_of(pid_t pid) {
  const std::string line = read_small_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  const auto words = split(line, '\0');
  return {words.begin(), words.end() - (words.back().empty() ? 1 : 0)};
}

std::string program_of(pid_t pid) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored);
}

std::optional<uid_t> user_of(pid_t pid) {
  const std::string status = read_small_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const std::size_t line = status.find("\nUid:");
  return line == std::string::npos ? std::nullopt
                                   : std::optional(static_cast<uid_t>(std::stoul(status.substr(line + 5, 16))));
}

std::string user_name(uid_t user) {
  passwd entry{}, *found = nullptr;
  std::array<char, 16384> texts{};
  getpwuid_r(user, &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(user);
}

std::vector<pid_t> own_lineage(pid_t pid) {
  const auto tenant_of = [](pid_t one) {
    std::error_code ignored;
    return std::pair(user_of(one), std::filesystem::read_symlink(fmt::format("/proc/{}/ns/pid", one), ignored));
  };
  std::vector<pid_t> lineage{pid};
  const auto tenant = tenant_of(pid);
  for (auto parent = parent_of(pid); parent && tenant_of(parent->pid) == tenant; parent = parent_of(parent->pid))
    lineage.push_back(parent->pid);
  return lineage;
}

std::map<std::string, std::string> open_files_of(pid_t pid) {
  const std::string folder = fmt::format("/proc/{}/fd/", pid);
  std::map<std::string, std::string> files;
  for (const std::string& number : list_folder(folder)) {
    std::error_code error;
    if (auto target = std::filesystem::read_symlink(folder + number, error); !error) files[number] = target;
  }
  return files;
}

std::string describe_process(pid_t pid) {
  const auto user = user_of(pid);
  if (!user) return fmt::format("process {} (not visible from here; perhaps in another container)", pid);
  return fmt::format("process {} ({}, user {})", pid, process_name(pid), user_name(*user));
}

bool belongs_to(pid_t pid, const Job& job) {
  for (auto status = status_of(pid); status; status = status_of(pid = status->parent)) {
    if ((pid == job.root.pid && status->started == job.root.started) || carries_marker(pid, job.marker)) return true;
  }
  return false;
}

std::vector<pid_t> members_of(const Job& job) {
  std::map<pid_t, std::uint64_t> known{{job.root.pid, job.root.started}};
  return find_members(job.marker, known);
}

void signal_job(const Job& job, int signal) {
  for (const pid_t pid : members_of(job)) kill(pid, signal);
}

void end_job(const Job& job) {
  std::map<pid_t, std::uint64_t> known{{job.root.pid, job.root.started}};
  std::vector<pid_t> members = find_members(job.marker, known);
  for (const pid_t pid : members) {
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
  }
  const double start_s = monotonic_s();
  while (!members.empty() && monotonic_s() < start_s + kGiveUpS) {
    sleep_for_s(0.02);
    members = find_members(job.marker, known);
    if (monotonic_s() < start_s + kGraceS) continue;
    for (const pid_t pid : members) kill(pid, SIGKILL);
  }
}

}  // namespace wattune
