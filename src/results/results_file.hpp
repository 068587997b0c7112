#pragma once

#include <string>
#include <vector>

#include "results/archive.hpp"
#include "text/columns.hpp"

namespace wattune {

// Streams a file of results in any format that we read, which it tells from the content.
Conclusions read_results(TextInput& input, const MeasurementSink& sink, const ColumnChoices& choices = {});

// All their measurements. A file that has none is refused.
std::vector<Measurement> load_measurements(TextInput& input, const ColumnChoices& choices);
std::vector<Measurement> load_measurements(const std::vector<std::string>& paths, const ColumnChoices& choices = {});

}  // namespace wattune
