// Sweeps as tables: Wattune's own layout, what `export` adds to it, and other people's.
#pragma once

#include <set>
#include <string>

#include "base/measurement.hpp"
#include "text/columns.hpp"

namespace wattune {

void read_sweep(Table& table, const ColumnChoices& choices, const MeasurementSink& sink);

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
