#pragma once

#include <optional>
#include <span>

#include "base/measurement.hpp"
#include "tune/prior/curve.hpp"

namespace wattune {

// Takes the units off a setting, by the highest value on offer of each knob.
class KnobScale {
 public:
  explicit KnobScale(std::span<const Setting> offered);

  // 0 for anything but a knob on offer.
  double top(std::string_view name) const;

  OperatingPoint point(const Setting& setting, std::optional<double> default_power_w) const;

 private:
  double core_mhz_, mem_mhz_, power_limit_w_;
};

// What one GPU drew on average, where the run was metered.
std::optional<double> power_per_gpu(const Measurement& run);

// The settings as the prior sees them. A setting that leaves a knob out has it at its highest.
// `default_power_w` is what one GPU draws at the default; where unknown, it is taken to be near the highest limit.
Grid knob_grid(std::span<const Setting> settings, std::size_t default_index, std::optional<double> default_power_w);

}  // namespace wattune
