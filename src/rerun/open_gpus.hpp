#pragma once

#include "base/document.hpp"
#include "device/selection.hpp"

namespace wattune {

// What a sensor's calibration is stored under.
std::string sensor_key(const Gpu& gpu);

// To whichever of the GPUs it is for.
void apply_calibration(std::vector<Gpu>& gpus, const Document& calibration);

// Those in the store, if there is one.
void apply_calibrations(std::vector<Gpu>& gpus);

// The GPUs to work on, once any that a killed run left changed have been put back. Where a sensor was calibrated, that
// replaces the table's timing. It creates no store.
Selection open_gpus(const std::string& wanted);

}  // namespace wattune
