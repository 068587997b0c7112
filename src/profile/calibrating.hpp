#pragma once

#include "device/device.hpp"
#include "profile/calibration.hpp"

namespace wattune {

// Drives the GPU with a known load, fits its sensor's timing, and stores that under its UUID.
SensorFit calibrate_sensor(const Gpu& gpu, double duration_s);

}  // namespace wattune
