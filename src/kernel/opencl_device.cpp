#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>

#include "kernel/kernel_device.hpp"
#include "os/shared_library.hpp"

namespace wattune {
namespace {

void* opencl_symbol(const char* name) {
  static const SharedLibrary library({"libOpenCL.so.1"});
  void* symbol = library.symbol(name);
  if (symbol == nullptr) throw device_error("OpenCL is not installed ({})", library.error());
  return symbol;
}

// The header gives the type, and the library is found at run time.
#define OPENCL(function) reinterpret_cast<decltype(&(function))>(opencl_symbol(#function))

void check_cl(cl_int status, std::string_view doing) {
  if (status == CL_SUCCESS) return;
  const bool bad_shape =
      status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE || status == CL_OUT_OF_RESOURCES;
  throw work_failed("OpenCL failed while {} (error {}){}", doing, status,
                    bad_shape ? "; the work group may be too large for this device" : "");
}

std::string device_text(cl_device_id device, cl_device_info field) {
  std::array<char, 1024> text{};
  OPENCL(clGetDeviceInfo)(device, field, text.size() - 1, text.data(), nullptr);
  return std::string(trim(text.data()));
}

std::vector<cl_device_id> devices_of_type(cl_device_type type) {
  std::array<cl_platform_id, 16> platforms{};
  OPENCL(clGetPlatformIDs)(platforms.size(), platforms.data(), nullptr);
  std::vector<cl_device_id> all;
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, 64> devices{};
    if (platform != nullptr) OPENCL(clGetDeviceIDs)(platform, type, devices.size(), devices.data(), nullptr);
    all.insert(all.end(), devices.begin(), std::ranges::find(devices, nullptr));
  }
  return all;
}

cl_device_id choose_device(const std::string& wanted) {
  std::vector<std::string> names;
  for (const auto& [kind, type] : {std::pair<std::string, cl_device_type>{"gpu", CL_DEVICE_TYPE_GPU},
                                   {"cpu", CL_DEVICE_TYPE_CPU},
                                   {"accelerator", CL_DEVICE_TYPE_ACCELERATOR}}) {
    for (cl_device_id device : devices_of_type(type)) {
      names.push_back(device_text(device, CL_DEVICE_NAME));
      const bool names_a_kind = wanted == "gpu" || wanted == "cpu";
      if (names_a_kind ? wanted == kind : lowercase(names.back()).find(wanted) != std::string::npos) return device;
    }
  }
  throw device_error("OpenCL has no such device; it has {}", names.empty() ? "none" : join(names, ", "));
}

class OpenClDevice : public KernelDevice {
 public:
  explicit OpenClDevice(const std::string& wanted) : device_(choose_device(lowercase(wanted))) {
    name = device_text(device_, CL_DEVICE_NAME);
    cl_device_type type = 0;
    OPENCL(clGetDeviceInfo)(device_, CL_DEVICE_TYPE, sizeof type, &type, nullptr);
    if ((type & CL_DEVICE_TYPE_GPU) != 0)
      OPENCL(clGetDeviceInfo)(device_, CL_DEVICE_VENDOR_ID, sizeof pci_vendor, &pci_vendor, nullptr);
    cl_int status = CL_SUCCESS;
    context_ = OPENCL(clCreateContext)(nullptr, 1, &device_, nullptr, nullptr, &status);
    check_cl(status, "opening the device");
    queue_ = OPENCL(clCreateCommandQueue)(context_, device_, CL_QUEUE_PROFILING_ENABLE, &status);
    check_cl(status, "making a queue");
  }

  void compile(const std::string& source, const std::string& entry, const std::vector<std::string>& options) override {
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    cl_program program = OPENCL(clCreateProgramWithSource)(context_, 1, &text, nullptr, &status);
    check_cl(status, "reading the source");
    if (OPENCL(clBuildProgram)(program, 1, &device_, join(options, " ").c_str(), nullptr, nullptr) != CL_SUCCESS) {
      std::size_t size = 0;
      OPENCL(clGetProgramBuildInfo)(program, device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
      std::vector<char> log(size + 1);
      OPENCL(clGetProgramBuildInfo)(program, device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
      throw CompileError(log.data());
    }
    kernel_ = OPENCL(clCreateKernel)(program, entry.c_str(), &status);
    if (status != CL_SUCCESS) throw CompileError("the source has no kernel " + entry);
  }

  void add_scalar(const std::string& bytes) override { add_argument(bytes.data(), bytes.size(), nullptr); }

  void add_array(const std::string& bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer =
        OPENCL(clCreateBuffer)(context_, CL_MEM_COPY_HOST_PTR, bytes.size(), const_cast<char*>(bytes.data()), &status);
    check_cl(status, "allocating memory");
    add_argument(&buffer, sizeof(cl_mem), buffer);
  }

  double launch(const LaunchShape& shape, std::size_t count) override {
    const auto enqueue = OPENCL(clEnqueueNDRangeKernel);
    std::vector<cl_event> events(count);
    for (cl_event& event : events) {
      check_cl(enqueue(queue_, kernel_, shape.dimensions, nullptr, shape.global.data(),
                       shape.local[0] > 0 ? shape.local.data() : nullptr, 0, nullptr, &event),
               "launching");
    }
    check_cl(OPENCL(clFinish)(queue_), "running the kernel");
    std::array<cl_ulong, 2> ns{};
    check_cl(
        OPENCL(clGetEventProfilingInfo)(events.front(), CL_PROFILING_COMMAND_START, sizeof(cl_ulong), &ns[0], nullptr),
        "timing");
    check_cl(
        OPENCL(clGetEventProfilingInfo)(events.back(), CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &ns[1], nullptr),
        "timing");
    std::ranges::for_each(events, OPENCL(clReleaseEvent));
    return static_cast<double>(static_cast<cl_long>(ns[1] - ns[0])) * 1e-9 / static_cast<double>(count);
  }

  void read_array(std::size_t position, std::string& bytes) override {
    check_cl(OPENCL(clEnqueueReadBuffer)(queue_, buffers_.at(position), CL_TRUE, 0, bytes.size(), bytes.data(), 0,
                                         nullptr, nullptr),
             "reading the output");
  }

 private:
  void add_argument(const void* value, std::size_t size, cl_mem buffer) {
    check_cl(OPENCL(clSetKernelArg)(kernel_, buffers_.size(), size, value),
             fmt::format("setting argument {}", buffers_.size() + 1));
    buffers_.push_back(buffer);
  }

  cl_device_id device_;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_kernel kernel_ = nullptr;
  std::vector<cl_mem> buffers_;
};

#undef OPENCL

}  // namespace

std::unique_ptr<KernelDevice> open_opencl_device(const std::string& wanted) {
  return std::make_unique<OpenClDevice>(wanted);
}

}  // namespace wattune
