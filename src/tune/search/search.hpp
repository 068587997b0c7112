#pragma once

#include <optional>

#include "base/measurement.hpp"

namespace wattune {

// Asks for a setting and is told its measurement, so that it never knows where measurements come from.
class Search {
 public:
  virtual ~Search() = default;

  // The next setting to measure, or nothing when the search is over.
  virtual std::optional<Setting> ask() = 0;
  virtual void tell(const Measurement& measurement) = 0;
};

}  // namespace wattune
