#pragma once

#include "os/helper_process.hpp"
#include "os/spawn.hpp"

namespace wattune {

// Sees to it that each signal reaches a job once. One that is sent to us alone has to be passed on. One that is sent to
// the process group, or to every process as by Slurm and systemd, has reached the job already. A signal does not say
// which it is, so a helper stands beside the job, and passes on only those of ours that it did not get itself.
class SignalForwarder {
 public:
  // Make it just before the job starts.
  explicit SignalForwarder(const Words& command);
  SignalForwarder(const SignalForwarder&) = delete;
  SignalForwarder& operator=(const SignalForwarder&) = delete;
  ~SignalForwarder();

  void forward_to(pid_t job);

  // The job has been stopped by this signal, and whoever started us is to see that. It returns once either we or the
  // job have been continued.
  void stop_with_job(int signal) const;

 private:
  HelperProcess outsider_, helper_;
};

}  // namespace wattune
