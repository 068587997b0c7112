#pragma once

#include <functional>

#include "profile/sensor_response.hpp"

namespace wattune {

// Minus twice the logarithm of the updates' likelihood behind a response.
using ResponseCost = std::function<double(const SensorResponse&)>;

struct ScoredResponse {
  SensorResponse response;
  double cost = 0;
};

// The delay stays near zero unless the updates ask for more.
ScoredResponse fit_delay(const ResponseCost& cost, SensorResponse response);

// The best of all windows and lags, each with its delay.
ScoredResponse fit_response(const ResponseCost& cost);

}  // namespace wattune
