#pragma once

#include "base/json.hpp"
#include "base/watch_record.hpp"

namespace wattune {

// The sum over some jobs that were tuned while they ran.
struct JobTotal {
  std::size_t runs = 0;
  double time_s = 0, energy_j = 0;
  Estimate saved_j;
  std::optional<double> money, carbon_g;

  // Only this share of the job counts.
  void add(const WatchRecord& record, double share);
  // Adds its fields to the row.
  Json json_after(Json row) const;
  // Of such a row, for a table in the terminal.
  static std::vector<std::string> cells_of(const std::string& title, const Json& row);
};

}  // namespace wattune
