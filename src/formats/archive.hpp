// Wattune's JSON export: measurements and best settings.
#pragma once

#include <functional>
#include <vector>

#include "core/best.hpp"
#include "formats/text_input.hpp"
#include "system/files.hpp"

namespace wattune {

using MeasurementSource = std::function<void(const MeasurementSink&)>;
using BestSink = std::function<void(const Best&)>;

void write_archive(OutputFile& file, const MeasurementSource& measurements, const std::vector<Best>& bests);
void read_archive(TextInput& input, const MeasurementSink& on_measurement, const BestSink& on_best);

}  // namespace wattune
