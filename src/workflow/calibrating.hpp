#pragma once

#include <vector>

#include "device/gpu.hpp"
#include "meter/profile/calibration.hpp"

namespace wattune {

// Drives the GPU with a known load, fits its sensor's timing, and stores that under its UUID.
SensorFit calibrate_sensor(const Gpu& gpu, double duration_s);

// Replaces the table's timing with a stored one, where there is one. Creates no store.
void apply_calibrations(std::vector<Gpu>& gpus);

}  // namespace wattune
