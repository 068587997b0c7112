#include <deque>

#include "device/nvidia/cuda_context.hpp"
#include "device/nvidia/nvrtc.hpp"
#include "kernel/kernel_device.hpp"

namespace wattune {
namespace {

class CudaDevice : public KernelDevice {
 public:
  CudaDevice() {
    std::array<char, 256> text{};
    cuda::check(cuda::device_name(text.data(), text.size() - 1, context_.device()), "naming the GPU");
    name = text.data();
    pci_vendor = nvidia::kPciVendor;
    for (cuda::Handle& event : events_) cuda::check(cuda::create_event(&event, 0), "making an event");
  }

  void compile(const std::string& source, const std::string& entry, const std::vector<std::string>& options) override {
    const int capability = 10 * attribute(cuda::kCapabilityMajor) + attribute(cuda::kCapabilityMinor);
    const nvrtc::Compiled compiled = nvrtc::compile(source, entry, capability, options);
    if (compiled.machine_code.empty()) throw CompileError(compiled.log);
    cuda::Handle module = nullptr;
    cuda::check(cuda::load_module(&module, compiled.machine_code.data()), "loading the kernel");
    cuda::check(cuda::module_function(&function_, module, compiled.symbol.c_str()), "finding the kernel");
  }

  void add_scalar(const std::string& bytes) override {
    arguments_.push_back(&values_.emplace_back());
    bytes.copy(static_cast<char*>(arguments_.back()), sizeof(cuda::Pointer));
  }

  void add_array(const std::string& bytes) override {
    arguments_.push_back(&values_.emplace_back(context_.allocate(bytes.size())));
    cuda::check(cuda::copy_to_device(values_.back(), bytes.data(), bytes.size()), "copying an argument");
  }

  double launch(const LaunchShape& shape, std::size_t count) override {
    const auto block = [&](int axis) { return static_cast<unsigned>(shape.local[axis]); };
    const auto grid = [&](int axis) { return static_cast<unsigned>(shape.global[axis] / shape.local[axis]); };
    cuda::check(cuda::record_event(events_[0], nullptr), "timing");
    for (std::size_t i = 0; i < count; ++i) {
      cuda::check(cuda::launch(function_, grid(0), grid(1), grid(2), block(0), block(1), block(2), 0, nullptr,
                               arguments_.data(), nullptr),
                  "launching");
    }
    cuda::check(cuda::record_event(events_[1], nullptr), "timing");
    cuda::check(cuda::synchronize(), "running the kernel");
    float milliseconds = 0;
    cuda::check(cuda::elapsed_ms(&milliseconds, events_[0], events_[1]), "timing");
    return milliseconds * 1e-3 / static_cast<double>(count);
  }

  void read_array(std::size_t position, std::string& bytes) override {
    cuda::check(cuda::copy_to_host(bytes.data(), values_.at(position), bytes.size()), "reading the output");
  }

 private:
  int attribute(int which) const {
    int value = 0;
    cuda::check(cuda::device_attribute(&value, which, context_.device()), "asking about the GPU");
    return value;
  }

  cuda::Context context_{""};
  cuda::Handle function_ = nullptr;
  std::array<cuda::Handle, 2> events_{};
  std::deque<cuda::Pointer> values_;  // wide enough for any scalar, and never moved
  std::vector<void*> arguments_;
};

}  // namespace

std::unique_ptr<KernelDevice> open_cuda_device() { return std::make_unique<CudaDevice>(); }

}  // namespace wattune
