#pragma once

#include <vector>

#include "device/device.hpp"

namespace wattune {

// A reported clock may lie a little off the listed one.
inline constexpr double kClockToleranceMhz = 7;

// For this long after a lock is written, the GPU may still show the clock that it had before.
inline constexpr double kLockArrivalS = 0.2;

// Lowers each of the ceiling's knobs to the limit, and adds those that it lacks.
void lower_ceiling(Setting& ceiling, const Setting& limits);

// The setting with each clock lowered to one that all the GPUs support. Throws bad_input where they cannot take it,
// or where it lies above the ceiling.
Setting supported_setting(const std::vector<Gpu>& gpus, const Setting& setting, const Setting& ceiling = {});

}  // namespace wattune
