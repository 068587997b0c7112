#pragma once

#include <optional>
#include <string_view>

namespace wattune {

// What a value in this unit is multiplied by to lose its prefixes: 1e-6 for "us" and "usecond", 1e9 for "Gbyte/s".
// Nothing for a text that is no unit we know.
std::optional<double> unit_scale(std::string_view unit);

// The same, for units of time alone.
std::optional<double> seconds_per(std::string_view unit);

}  // namespace wattune
