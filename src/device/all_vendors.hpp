#pragma once

#include "device/vendor.hpp"

namespace wattune {

// Every vendor's GPUs, as those of one. This is the only place that lists the vendors.
const Vendor& gpu_vendor();

}  // namespace wattune
