#pragma once

#include <nlohmann/json_fwd.hpp>

#include "kernel/kernel_spec.hpp"
#include "os/descriptor.hpp"
#include "rerun/command_runner.hpp"

namespace wattune {

// The word that makes `wattune` the child process of a KernelRunner.
inline constexpr const char* kKernelWorker = "kernel-worker";

// Tries each setting of a kernel in a child process, so that a crash or a hang is only a failed run.
class KernelRunner : public Runner {
 public:
  // Works out the reference with the macros of `first_setting`, and throws if that fails. The setup has no meter of
  // its own; the child reads `gpu`, if the kernel turns out to run there.
  KernelRunner(GpuSetup& setup, const nlohmann::ordered_json& tables, const Setting& first_setting,
               std::optional<Gpu> gpu, const RunOptions& options);

  Measurement run(const Trial& trial) override;

  const KernelSpec& spec() const { return spec_; }
  const std::string& device() const { return device_; }
  bool has_energy() const { return gpu_.has_value(); }

 private:
  std::pair<Measurement, nlohmann::ordered_json> ask_child(const Trial& trial, bool for_reference);

  GpuSetup& setup_;
  KernelSpec spec_;
  std::string tables_;
  std::optional<Gpu> gpu_;
  Descriptor messages_, expected_;  // files in memory, which the child inherits
  CommandRunner child_;
  std::string device_;
};

int kernel_worker_main(const Words& descriptors);

}  // namespace wattune
