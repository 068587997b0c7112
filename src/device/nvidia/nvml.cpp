#include "device/nvidia/nvml.hpp"

#include <fmt/core.h>

namespace wattune::nvml {

const SharedLibrary& library() {
  static const SharedLibrary loaded({"libnvidia-ml.so.1"});
  return loaded;
}

const std::string& start() {
  static const std::string failure = []() -> std::string {
    if (!library()) return fmt::format("the NVIDIA driver's library was not found ({})", library().error());
    const int status = init();
    return status == kSuccess ? "" : "NVML did not start: " + describe(status);
  }();
  return failure;
}

std::string describe(int status) {
  switch (status) {
    case kNoPermission: return "no permission";
    case kDriverNotLoaded: return "the NVIDIA driver is not loaded";
    case kFunctionNotFound: return "this driver is too old for it";
    case kGpuIsLost: return "the GPU is lost (it fell off the bus; see dmesg)";
    case kVersionMismatch: return "the driver and its library differ in version; reboot after a driver update";
    default: break;
  }
  const auto text_of = reinterpret_cast<const char* (*)(int)>(library().symbol("nvmlErrorString"));
  return fmt::format("{} (NVML error {})", text_of != nullptr ? text_of(status) : "failed", status);
}

bool means_unsupported(int status) {
  return status == kNotSupported || status == kFunctionNotFound || status == kDeprecated;
}

}  // namespace wattune::nvml
