#pragma once

#include <string>

#include "device/sensors.hpp"

namespace wattune {

// "every 100 ms, averaged over 25 ms".
std::string timing_text(const SensorTiming& timing);

// "energy counter; power every 100 ms, averaged over 25 ms".
std::string sensors_text(const Sensors& sensors);

}  // namespace wattune
