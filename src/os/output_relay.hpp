#pragma once

#include <poll.h>

#include <memory>
#include <vector>

#include "os/job.hpp"
#include "os/output_copier.hpp"

namespace wattune {

// Lets us read one of a job's output streams on the way to its destination. No call waits for the destination.
class OutputRelay {
 public:
  // A job that `is_attended` runs for its own sake, so it finds a terminal or a file where the destination is one. Null
  // if the output cannot be read without the job noticing.
  static std::unique_ptr<OutputRelay> to(int destination, bool is_attended);
  virtual ~OutputRelay() = default;

  // What the job is to write to. Call `close_job_end` once it has its own copy.
  virtual int job_end() const = 0;
  virtual void close_job_end() {}

  // Adds what to wait on, and may shorten the wait.
  virtual void prepare_wait(std::vector<pollfd>& /*watched*/, double& /*seconds*/) const {}
  // Shows some of what has arrived.
  virtual void attend(const Job& job, const OutputSink& see) = 0;
  // For a job that has stopped: its last output has to reach a terminal before the shell's prompt does.
  virtual void catch_up(const OutputSink& /*see*/) {}
  // Shows the rest, once the job's first process has ended. Its delivery is left to the output queue.
  virtual void finish(const OutputSink& see) = 0;
};

}  // namespace wattune
