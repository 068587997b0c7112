// GPU Performance Monitoring: how much of each unit was in use, on Hopper and later. It needs no privileges.
#pragma once

#include <memory>

#include "base/measurement.hpp"
#include "device/gpu.hpp"

namespace wattune {

bool has_gpm(const Gpu& gpu);

// The driver's totals at one moment. Empty if it gives none.
class GpmSample {
 public:
  GpmSample() = default;
  explicit GpmSample(const Gpu& gpu);

  // Mean activities as fractions, without those that the driver fails to give.
  Counters activities_since(const GpmSample& earlier) const;

 private:
  std::shared_ptr<void> buffer_;
};

}  // namespace wattune
