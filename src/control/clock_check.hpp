// A requested clock is not an achieved clock.
#pragma once

#include <map>

#include "base/clock.hpp"
#include "device/device.hpp"

namespace wattune {

// Returns once the GPUs show the clocks that were just set, or have had the time to where that cannot be seen.
void wait_for_clocks(const std::vector<Gpu>& gpus, const Setting& setting, double delay_s, Clock& clock);

// The setting's clocks that a busy GPU did not run at, each with the cause. The last argument is the GPU's
// `Knobs::runs_below_its_ceiling`.
std::map<std::string, std::string> clocks_not_reached(const Setting& setting, const GpuReading& gpu,
                                                      bool runs_below_its_ceiling = false);

}  // namespace wattune
