// Wattune's sweep layout, what `export` adds to it, and the layout of Wang and Chu's data.
#pragma once

#include <set>
#include <string>

#include "base/measurement.hpp"
#include "text/table.hpp"

namespace wattune {

bool is_sweep_header(const TableHeader& header);
void read_sweep(Table& table, const MeasurementSink& sink);

// Learns its columns from a first pass over the measurements.
class SweepWriter {
 public:
  void include_columns_of(const Measurement& measurement);
  std::string header() const;
  std::string row(const Measurement& measurement) const;

 private:
  std::set<std::string> setting_names_;
  std::set<std::string> counter_names_;
};

}  // namespace wattune
