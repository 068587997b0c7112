// How Nsight Compute's metrics stand to nvprof's, whose names the models use.
#pragma once

#include <string>
#include <string_view>

#include "base/measurement.hpp"

namespace wattune {

constexpr std::string_view kNcuDuration = "gpu__time_duration.sum";
constexpr std::string_view kNcuDeviceName = "device__attribute_display_name";

// The metric behind a name, or behind a label of the details page such as "Achieved Occupancy".
std::string ncu_metric_name(std::string_view title, std::string_view unit);

bool ncu_metric_is_mapped(std::string_view metric);

// Replaces the metrics that have a counterpart with it, and leaves the others.
void translate_ncu_metrics(Counters& counters);

}  // namespace wattune
