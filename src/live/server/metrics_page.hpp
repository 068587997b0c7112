// Reads an inference server's Prometheus page.
#pragma once

#include <string_view>

#include "live/server/server_reading.hpp"

namespace wattune {

inline constexpr std::size_t kLargestMetricsPage = std::size_t{8} << 20;
inline constexpr std::size_t kMostEngines = 64;

// Throws bad_input if the page has the latencies of no known server, or more than `kMostEngines` engines that have
// worked. Lines that cannot be read are left out.
ServerReading read_metrics_page(std::string_view page);

}  // namespace wattune
