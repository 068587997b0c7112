#pragma once

#include "device/device.hpp"
#include "profile/calibration.hpp"
#include "profile/power_recorder.hpp"
#include "store/store.hpp"

namespace wattune {

// Drives the GPU with a known load, fits its sensor's timing, and stores that under its UUID.
SensorFit calibrate_sensor(const Gpu& gpu, double duration_s);
// The same after the warm-up, for the one GPU of a recorder that is being polled, and on its clock.
SensorFit calibrate_recorded(PowerRecorder& recorder, Load& load, double duration_s, Store& store);

}  // namespace wattune
