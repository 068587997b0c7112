#pragma once

#include <string>

#include "base/power_profile.hpp"

namespace wattune {

// The chart and the figures.
std::string profile_text(const PowerProfile& profile);
std::string profile_csv(const PowerProfile& profile);
// In Chrome's trace event format, which Perfetto opens.
std::string profile_trace(const PowerProfile& profile);

}  // namespace wattune
