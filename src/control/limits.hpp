#pragma once

#include <optional>
#include <vector>

#include "base/measurement.hpp"
#include "device/gpu.hpp"

namespace wattune {

// What nothing may exceed: the clock locks that were found, the power limit, and application clocks that someone set.
Setting ceiling_of(const Knobs& knobs, const Setting& found_locks);

// The setting with each clock lowered to one that the GPU supports. Throws bad_input where the GPU cannot take it,
// or where it lies above the ceiling.
Setting supported_setting(const Gpu& gpu, const Setting& setting, const Setting& ceiling);

// NVML cannot read a clock lock back, and undoing ours would remove an administrator's. These throw, asking for
// --found, where the clocks suggest a lock and the user has not said; and where they contradict what the user said.
void check_locks_under_load(const Gpu& gpu, const GpuReading& reading, const std::optional<Setting>& found);
void check_locks_at_rest(const Gpu& gpu, const Setting& to_set, const std::optional<Setting>& found);

}  // namespace wattune
