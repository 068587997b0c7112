#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace wattune {

// The start time tells a process from a later one with the same number.
struct ProcessId {
  pid_t pid = 0;
  std::uint64_t started = 0;
};

std::optional<ProcessId> identify_process(pid_t pid);
bool is_running(const ProcessId& process);

// The short name that `ps` shows; empty for a process that cannot be seen from here.
std::string process_name(pid_t pid);

// Nothing for a process whose parent cannot be seen.
std::optional<ProcessId> parent_of(pid_t pid);

// One of the environment variables that a process was started with. Nothing if it is unset, or may not be read.
std::optional<std::string> variable_of(pid_t pid, std::string_view name);

// Empty for a process that cannot be seen.
std::vector<std::string> command_of(pid_t pid);

// The file that it runs. Empty if that may not be seen.
std::string program_of(pid_t pid);

// The real user. Nothing for a process that cannot be seen.
std::optional<uid_t> user_of(pid_t pid);
// The number, where the user has no name here.
std::string user_name(uid_t user);

// The process, and then its ancestors for as long as they belong to the same user and the same container.
std::vector<pid_t> own_lineage(pid_t pid);

// Where its descriptors lead, by their numbers, such as "socket:[1234]". None if that may not be seen.
std::map<std::string, std::string> open_files_of(pid_t pid);

// For people: "process 4242 (python, user ada)".
std::string describe_process(pid_t pid);

inline constexpr const char* kJobVariable = "WATTUNE_JOB";

// A command and all that it starts. It stays in our process group, so that the terminal's job control works, and
// launchers such as torchrun leave the group anyway. Its processes are known by descent, and those that were
// orphaned by a marker in their environment.
struct Job {
  std::string marker;
  ProcessId root;
};

// Whether the process is the job's first one, descends from it, or carries its marker.
bool belongs_to(pid_t pid, const Job& job);

std::vector<pid_t> members_of(const Job& job);
void signal_job(const Job& job, int signal);

// Asks the job's processes to end, and kills those that are left after a short grace.
void end_job(const Job& job);

}  // namespace wattune
