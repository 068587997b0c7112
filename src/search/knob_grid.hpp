#pragma once

#include <optional>
#include <span>

#include "core/setting.hpp"
#include "model/curve.hpp"

namespace wattune {

// The settings as the prior sees them. A setting that leaves a knob out has it at its highest.
// `default_power_w` is what one GPU draws at the default; where unknown, it is taken to be near the highest limit.
Grid knob_grid(std::span<const Setting> settings, std::size_t default_index, std::optional<double> default_power_w);

}  // namespace wattune
