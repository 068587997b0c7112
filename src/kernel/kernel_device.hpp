#pragma once

#include <array>
#include <memory>

#include "kernel/kernel_spec.hpp"

namespace wattune {

// `global` is a multiple of `local`, which is all 0 where the runtime is to choose.
struct LaunchShape {
  unsigned dimensions = 1;
  std::array<std::size_t, 3> global{1, 1, 1}, local{};
};

class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs one kernel, in a process that ends afterwards and so frees everything. A failure is thrown.
class KernelDevice {
 public:
  virtual ~KernelDevice() = default;

  virtual void compile(const std::string& source, const std::string& entry,
                       const std::vector<std::string>& options) = 0;
  // Each adds the next argument.
  virtual void add_scalar(const std::string& bytes) = 0;
  virtual void add_array(const std::string& bytes) = 0;
  // Queues that many launches and waits. Returns their mean time by the device's own clock.
  virtual double launch(const LaunchShape& shape, std::size_t count) = 0;
  virtual void read_array(std::size_t position, std::string& bytes) = 0;

  std::string name;
  unsigned pci_vendor = 0;  // 0 if it is no GPU
};

std::unique_ptr<KernelDevice> open_opencl_device(const std::string& wanted);
// The first GPU that CUDA shows.
std::unique_ptr<KernelDevice> open_cuda_device();

}  // namespace wattune
