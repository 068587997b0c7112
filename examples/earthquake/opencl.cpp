// Runs kernels.cl on an OpenCL device.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <fmt/core.h>

#include <CL/opencl.hpp>

#include "device_plan.hpp"

namespace earthquake {
namespace {

constexpr const char* kSource =
#include "kernels.inc"
    ;

cl::Device find_device(const std::string& kind) {
  cl_uint count = 0;
  std::vector<cl::Platform> platforms;
  if (clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0) cl::Platform::get(&platforms);
  for (const auto& [name, type] : {std::pair{"gpu", CL_DEVICE_TYPE_GPU}, {"cpu", CL_DEVICE_TYPE_CPU}}) {
    if (kind != name && kind != "any") continue;
    for (const cl::Platform& platform : platforms) {
      cl_device_id device = nullptr;
      if (clGetDeviceIDs(platform(), type, 1, &device, nullptr) == CL_SUCCESS) return cl::Device(device);
    }
  }
  throw Error(Status::kMissingDevice, fmt::format("no OpenCL device of the kind '{}' is installed", kind));
}

template <typename Action>
auto with_error_code(const Action& action) try {
  return action();
} catch (const cl::BuildError& error) {
  const auto logs = error.getBuildLog();
  throw Error(Status::kFailed, "OpenCL could not build the kernels: " + (logs.empty() ? "" : logs.front().second));
} catch (const cl::Error& error) {
  throw Error(Status::kFailed, fmt::format("{} failed with OpenCL error {}", error.what(), error.err()));
}

class OpenCl final : public Backend {
 public:
  explicit OpenCl(const Options& options)
      : plan_(options.side), device_(find_device(options.opencl_device)), context_(device_), queue_(context_, device_) {
    const std::size_t grid_bytes = plan_.grid.bytes();
    require_memory(plan_.bytes(), device_.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(), "device");
    require_memory(grid_bytes, device_.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(), "contiguous device");
    if (device_.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) require_host_memory(plan_.bytes() + grid_bytes);

    program_ = cl::Program(context_, kSource);
    program_.build(fmt::format("-DGROUP_SIZE={} -DDRIVE={:a}f -DTHRESHOLD={:a}f -DSUM_SCALE={:a}f", kGroupSize, kDrive,
                               kThreshold, kSumScale)
                       .c_str());
    take_step_ = cl::Kernel(program_, "take_step");
    add_partials_ = cl::Kernel(program_, "add_partials");

    std::vector<float> initial = plan_.initial_cells(options);
    cells_ = cl::Buffer(context_, CL_MEM_COPY_HOST_PTR, grid_bytes, initial.data());
    next_ = cl::Buffer(context_, CL_MEM_COPY_HOST_PTR, grid_bytes, initial.data());
    partials_ = cl::Buffer(context_, CL_MEM_READ_WRITE, plan_.partial_bytes());
    tallies_ = cl::Buffer(context_, CL_MEM_READ_WRITE, DevicePlan::kTallyBytes);

    // Drivers finish compiling and uploading at the first launch. This one's results are overwritten.
    enqueue_step(0);
    enqueue_addition(1);
    queue_.finish();
  }

  [[nodiscard]] std::string description() const override { return "opencl, " + device_.getInfo<CL_DEVICE_NAME>(); }

  void advance(int steps, Totals* totals) override {
    DeviceTotals tallies[kMaxBatch];
    with_error_code([&] {
      for (int step = 0; step < steps; ++step) {
        enqueue_step(step);
        std::swap(cells_, next_);
      }
      enqueue_addition(steps);
      queue_.enqueueReadBuffer(tallies_, CL_TRUE, 0, steps * sizeof(DeviceTotals), tallies);
    });
    for (int step = 0; step < steps; ++step) totals[step] = tallies[step].unscaled();
  }

  void copy(int times) override {
    with_error_code([&] {
      for (int time = 0; time < times; ++time) {
        queue_.enqueueCopyBuffer(cells_, next_, 0, 0, plan_.grid.bytes());
        std::swap(cells_, next_);
      }
      queue_.finish();
    });
  }

 private:
  template <typename... Arguments>
  void launch(cl::Kernel& kernel, std::size_t groups, const Arguments&... arguments) {
    cl_uint index = 0;
    (kernel.setArg(index++, arguments), ...);
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, groups * kGroupSize, kGroupSize);
  }

  void enqueue_step(int step) {
    const PaddedGrid& grid = plan_.grid;
    launch(take_step_, plan_.groups, cells_, next_, grid.side, static_cast<int>(grid.pitch),
           static_cast<int>(grid.origin), plan_.strip_rows, partials_, step * plan_.groups);
  }

  void enqueue_addition(int steps) { launch(add_partials_, steps, partials_, plan_.groups, tallies_); }

  DevicePlan plan_;
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Program program_;
  cl::Kernel take_step_, add_partials_;
  cl::Buffer cells_, next_, partials_, tallies_;
};

}  // namespace

std::unique_ptr<Backend> make_opencl(const Options& options) {
  return with_error_code([&] { return std::make_unique<OpenCl>(options); });
}

}  // namespace earthquake
