#pragma once

#include "kernel/kernel_spec.hpp"

namespace wattune {

// The same bytes in every process. `position` seeds a random fill.
std::string argument_bytes(const KernelArgument& argument, std::size_t position, const Setting& values);

std::string read_array_file(const std::string& path, std::size_t bytes);

// Says where the first element differs. Floating-point numbers may be off by `tolerance` of their own size plus that
// of a typical element, since sums that cancel lose their relative accuracy.
std::optional<std::string> first_difference(const KernelArgument& argument, std::string_view got,
                                            std::string_view expected, double tolerance);

}  // namespace wattune
