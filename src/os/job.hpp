#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace wattune {

// The start time tells a process from a later one with the same number.
struct ProcessId {
  pid_t pid = 0;
  std::uint64_t started = 0;
};

std::optional<ProcessId> identify_process(pid_t pid);
bool is_running(const ProcessId& process);

// This process, a child of it, or another child of its parent, as the ranks of a distributed job are.
bool is_close_relative(pid_t pid);

inline constexpr const char* kJobVariable = "WATTUNE_JOB";

// A command and all that it starts. It stays in our process group, so that the terminal's job control works, and
// launchers such as torchrun leave the group anyway. Its processes are known by descent, and those that were
// orphaned by a marker in their environment.
struct Job {
  std::string marker;
  ProcessId root;
};

void signal_job(const Job& job, int signal);

// Asks the job's processes to end, and kills those that are left after a short grace.
void end_job(const Job& job);

}  // namespace wattune
