#pragma once

#include "device/vendor.hpp"

namespace wattune::amd {

// Its GPUs are numbered from `first_index`, which leaves room for another vendor's.
std::unique_ptr<Vendor> make_vendor(unsigned first_index);

}  // namespace wattune::amd
