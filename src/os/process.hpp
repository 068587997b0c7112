#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "os/job.hpp"
#include "os/spawn.hpp"

namespace wattune {

struct ProcessPlan {
  Words words;
  Variables variables;
  Streams streams;
  std::string marker;  // see Job
  std::optional<double> timeout_s;

  // The job runs for its own sake, and is to notice nothing of us: each signal reaches it once, we stop when it stops,
  // its output outlives us, and an error in a callback is only a warning. Otherwise it is a trial, which a signal ends.
  bool job_handles_signals = false;

  // When set, it sees the output (stream 1 or 2), which still goes on to `streams`. Where a job handles signals and
  // both streams go to one place, they come as one, so that they keep their order.
  std::function<void(int stream, std::string_view bytes)> on_output;
  bool leaves_files_alone = false;  // output to a regular file is then not seen
  std::function<void(pid_t)> on_start;
  // Called a few times a second, even while nobody reads the output; true ends the job.
  std::function<bool()> should_stop;
};

struct ProcessResult {
  enum class End { exited, signalled, timed_out, stopped };
  End end = End::exited;
  int code = 0;  // the exit status, or the signal
  double start_s = 0;
  double end_s = 0;
  double user_s = 0;
  double system_s = 0;
  std::optional<double> peak_memory_bytes;
  bool was_suspended = false;

  // As a shell reports it.
  int exit_status() const { return end == End::exited ? code : 128 + code; }
};

// Runs a job until its first process ends. A job that is cut off is ended whole. After a job that handles signals,
// call `wait_for_queued_output` before exiting.
ProcessResult run_process(const ProcessPlan& plan);

}  // namespace wattune
