#pragma once

#include <sys/types.h>

#include "control/protocol.hpp"
#include "device/device.hpp"
#include "os/descriptor.hpp"

namespace wattune {

// Whether this process runs inside a Slurm job.
bool is_in_slurm_job();

// Has Slurm set the clocks of this job's GPUs. It does so for as long as a job step lives that asked with --gpu-freq,
// so such a step idles beside the work, and ends when this process does.
class SlurmClocks {
 public:
  explicit SlurmClocks(std::vector<Gpu> gpus);
  SlurmClocks(const SlurmClocks&) = delete;
  SlurmClocks& operator=(const SlurmClocks&) = delete;
  ~SlurmClocks();

  void set(const Setting& setting);

  // As a guardian would answer. `found` names the clock locks that the user knows of.
  HoldStatus status(const std::optional<Setting>& found) const;

  // Slurm may say nothing when it cannot set a clock, so only the clocks of a run prove that it did.
  std::map<std::string, std::string> clocks_not_set(const GpuReading& gpu) const;

 private:
  void start_step(const Setting& clocks);
  void end_step();
  void put_back();
  Setting limits_now() const;
  std::string why_not() const;

  std::vector<Gpu> gpus_;
  Setting found_;  // the limits that could be read at the start
  Setting setting_;
  Descriptor step_input_, step_output_;
  pid_t step_ = 0;
};

}  // namespace wattune
