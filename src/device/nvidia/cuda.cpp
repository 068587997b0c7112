#include "device/nvidia/cuda.hpp"

#include <fmt/core.h>

namespace wattune::cuda {

const SharedLibrary& library() {
  static const SharedLibrary loaded({"libcuda.so.1"});
  return loaded;
}

std::optional<std::vector<std::string>> visible_uuids() {
  int count = 0;
  if (init(0) != kSuccess || device_count(&count) != kSuccess) return std::nullopt;
  std::vector<std::string> uuids;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int handle = 0;
    Uuid bytes{};
    if (device(&handle, ordinal) != kSuccess || device_uuid(&bytes, handle) != kSuccess) return std::nullopt;
    std::string text = "GPU";
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      text += fmt::format("{}{:02x}", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
    }
    uuids.push_back(text);
  }
  return uuids;
}

}  // namespace wattune::cuda
