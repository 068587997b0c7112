// The CSV exports of NVIDIA's profilers. They give times and counters of kernels, and no power or setting.
#pragma once

#include "base/measurement.hpp"
#include "text/table.hpp"

namespace wattune {

// Metrics or the timing summary, one measurement a kernel; or a GPU trace, one a launch.
bool is_nvprof_header(const TableHeader& header);
void read_nvprof(Table& table, const MeasurementSink& sink);

// Nsight Compute's details page or raw page, one measurement a launch.
bool is_ncu_header(const TableHeader& header);
void read_ncu(Table& table, const MeasurementSink& sink);

}  // namespace wattune
