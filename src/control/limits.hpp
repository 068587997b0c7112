#pragma once

#include <vector>

#include "device/device.hpp"

namespace wattune {

// A reported clock may lie a little off the listed one.
inline constexpr double kClockToleranceMhz = 7;

// How long a new clock takes to arrive is read from the card. These serve where it cannot be.
// A lock that someone wrote just before we came gets this long to show where a job is waiting for its clock.
inline constexpr double kLockArrivalS = 0.2;
// Where none is, we allow for the slowest arrival measured: 0.48 s on a GH200 (Velicka et al., arXiv 2502.20075).
inline constexpr double kSlowestKnownArrivalS = 0.5;
// A clock that has not shown after this long is not going to.
inline constexpr double kLongestArrivalS = 2;

// Lowers each of the ceiling's knobs to the limit, and adds those that it lacks.
void lower_ceiling(Setting& ceiling, const Setting& limits);

// The setting with each clock lowered to one that all the GPUs support. Throws bad_input where they cannot take it,
// or where it lies above the ceiling.
Setting supported_setting(const std::vector<Gpu>& gpus, const Setting& setting, const Setting& ceiling = {});

}  // namespace wattune
