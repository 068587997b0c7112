#pragma once

#include <memory>

#include "device/amd/boards.hpp"
#include "device/amd/sysfs.hpp"
#include "device/controls.hpp"
#include "device/knobs.hpp"

namespace wattune::amd {

// The floor of a card that does not say how low it can go.
inline constexpr unsigned kUsualLowestMhz = 500;

inline constexpr const char* kClockControlIsHidden = "the driver does not show its clock control";

// The die's range, if Wattune may set it. Otherwise `why_not` says what stands in the way.
std::optional<CoreClockRange> settable_range(const Die& die, std::string* why_not = nullptr);
// In a virtual machine the host sets the cap, and the guest can only read it.
bool has_fixed_cap(const Board& board);
// Nothing where it cannot be set.
std::optional<PowerLimit> power_cap_of(const Board& board);

std::unique_ptr<Controls> controls_of(const Board& board);

}  // namespace wattune::amd
