#pragma once

#include <string>
#include <vector>

#include "base/power_recording.hpp"

namespace wattune {

// A table of runs with the columns start and end. A column phase:NAME has the times at which that phase started.
std::vector<MarkedRun> read_marks(const std::string& path);

}  // namespace wattune
