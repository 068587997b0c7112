// What the child process does, in which a kernel may crash or hang.
#pragma once

#include "base/measurement.hpp"
#include "device/device.hpp"
#include "kernel/kernel_spec.hpp"

namespace wattune {

struct KernelReference {
  std::string outputs;  // one after the other
  std::string device;
  unsigned pci_vendor = 0;
};

// Runs the reference kernel, or reads the expected files. Throws if that fails.
KernelReference make_reference(const KernelSpec& spec, const Setting& setting);

// Compiles the kernel, checks its output, times it and, on the `metered` GPUs, takes its energy.
Measurement try_kernel(const KernelSpec& spec, const Setting& setting, std::string_view expected,
                       const std::vector<Gpu>& metered);

}  // namespace wattune
