#pragma once

#include <optional>

#include "core/measurement.hpp"

namespace wattune {

struct Trial {
  Setting setting;
  std::optional<double> cut_after_s;  // wall time after which the run is not worth finishing
};

// Setting in, measurement out. A run that fails is a measurement too; only a fault that ends the study is thrown.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual Measurement run(const Trial& trial) = 0;
};

}  // namespace wattune
