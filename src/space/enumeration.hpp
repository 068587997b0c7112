#pragma once

#include <cstdint>

#include "space/parameter.hpp"

namespace wattune {

// Throws bad_input for too many parameters or values. A reader calls it as it goes, to refuse early.
void check_parameter_totals(const std::vector<Parameter>& parameters);

// Throws bad_input past 64 bits.
std::uint64_t count_combinations(const std::vector<Parameter>& parameters);

// The allowed combinations by their numbers in the plain product, rising. Throws bad_input past the limits.
std::vector<std::uint64_t> allowed_combinations(const std::vector<Parameter>& parameters,
                                                const std::vector<std::string>& constraints);

}  // namespace wattune
