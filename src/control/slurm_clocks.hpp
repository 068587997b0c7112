#pragma once

#include <sys/types.h>

#include "base/measurement.hpp"
#include "os/descriptor.hpp"

namespace wattune {

// Has Slurm set the clocks of this job's GPUs. It does so for as long as a job step lives that asked with --gpu-freq,
// so such a step idles beside the work, and ends when this process does.
class SlurmClocks {
 public:
  SlurmClocks() = default;
  SlurmClocks(const SlurmClocks&) = delete;
  SlurmClocks& operator=(const SlurmClocks&) = delete;
  ~SlurmClocks() { end_step(); }

  void set(const Setting& setting);

  // Slurm says nothing when it cannot set a clock, so this fails a run that did not reach it.
  void verify(Measurement& run) const;

 private:
  void end_step();

  Setting setting_;
  Descriptor step_input_, step_output_;
  pid_t step_ = 0;
};

}  // namespace wattune
