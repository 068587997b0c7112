#pragma once

#include <string>
#include <string_view>

namespace wattune {

// A device's name without the versions of the driver, kernel and compiler that some drivers add to it:
// "AMD Radeon Graphics (renoir, LLVM 15.0.7, DRM 3.49, 6.2.0-26-generic)" is "AMD Radeon Graphics (renoir)".
std::string chip_name(std::string_view device);

}  // namespace wattune
