// The only code that writes to a GPU.
#pragma once

#include <vector>

#include "control/journal.hpp"
#include "device/gpu.hpp"

namespace wattune {

// Throws KnobUnsupported or NotPermitted where the driver refuses, and so has changed nothing.
void write_control(const Gpu& gpu, Control control, const std::vector<unsigned>& arguments);

}  // namespace wattune
