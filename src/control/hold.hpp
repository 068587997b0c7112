#pragma once

#include <optional>
#include <vector>

#include "base/setting.hpp"
#include "control/guardian_client.hpp"
#include "control/slurm_clocks.hpp"
#include "device/gpu.hpp"
#include "os/job.hpp"

namespace wattune {

struct HoldOptions {
  // The clock locks that the GPUs were found with; an empty setting says that there are none.
  std::optional<Setting> found;
  bool force = false;  // go on although another process computes there
  bool may_prompt = true;
  bool may_ask_slurm = false;  // for the clocks, where there is no permission
  bool job_is_this_process = false;
};

// The sole right to change some GPUs, through a guardian. However this process ends, they are put back.
class GpuHold {
 public:
  // Throws, with nothing changed, if a GPU is held or in use, or if permission is missing.
  GpuHold(std::vector<Gpu> gpus, HoldOptions options);
  GpuHold(const GpuHold&) = delete;
  GpuHold& operator=(const GpuHold&) = delete;
  ~GpuHold();

  // Knobs that the setting does not name go back to what was found.
  void set(const Setting& setting);

  // Lets go of the other GPUs.
  void keep_only(const std::vector<Gpu>& gpus);

  // The guardian ends this job if we die. An empty job stops the watch.
  void watch(const Job& job);

  void refuse_if_shared() const;
  // False once the guardian has died.
  bool is_intact() const { return slurm_ || (guardian_ && guardian_->alive()); }

  // Fails a run for which Slurm did not set the clocks.
  void verify(Measurement& run) const;

  // Has a new guardian restore the GPUs at once, and warns.
  void recover_if_guardian_died();

  // Restores and lets go. Throws if a GPU could not be restored.
  void release();
  void release_or_warn();

  const std::vector<Gpu>& gpus() const { return gpus_; }
  const HoldOptions& options() const { return options_; }

 private:
  void take_with_permission();
  void take(GuardianClient::Launch how);

  std::vector<Gpu> gpus_;
  HoldOptions options_;
  std::optional<GuardianClient> guardian_;
  std::optional<SlurmClocks> slurm_;
};

}  // namespace wattune
