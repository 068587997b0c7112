#pragma once

#include <string>

namespace wattune {

// Either is empty where the name does not tell.
struct GpuFamily {
  std::string vendor, architecture;
};

GpuFamily family_of(const std::string& device);

}  // namespace wattune
