#pragma once

#include <optional>
#include <string>

#include "os/descriptor.hpp"

namespace wattune {

// One holder for each GPU. The kernel lets go when the holder dies.
class GpuLock {
 public:
  // Nothing if another process holds the GPU.
  static std::optional<GpuLock> take(const std::string& folder, const std::string& uuid);

 private:
  Descriptor file_;
  Descriptor machine_wide_name_;
};

}  // namespace wattune
