#pragma once

#include "results/archive.hpp"

namespace wattune {

// Our export, a Kernel Tuner cache, T4 results or CLBlast tuner output, told apart by their fields.
Conclusions read_json_results(TextInput& input, const MeasurementSink& sink);

}  // namespace wattune
