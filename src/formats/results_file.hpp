#pragma once

#include <string>
#include <vector>

#include "formats/archive.hpp"

namespace wattune {

// Streams a file of results in any format that we read, which it tells from the content.
void read_results(TextInput& input, const MeasurementSink& on_measurement, const BestSink& on_best);

// All their measurements. A file that has none is refused.
std::vector<Measurement> load_measurements(TextInput& input);
std::vector<Measurement> load_measurements(const std::vector<std::string>& paths);

}  // namespace wattune
