#pragma once

#include <set>

#include "results/sweep_rows.hpp"

namespace wattune {

// Recognises a spreadsheet's row of totals or averages. Its label is not enough, since a kernel may be called "sum", so
// its figures also have to be those of the rows above it.
class SummaryRows {
 public:
  SummaryRows(const Table& table, const SweepRowReader& rows) : table_(table), rows_(rows) {}

  // Looks at the table's present row.
  bool is_summary();
  void add(const Measurement& run);

 private:
  bool sums_up_the_rest() const;

  const Table& table_;
  const SweepRowReader& rows_;
  std::size_t count_ = 0;
  double time_s_ = 0, power_w_ = 0, energy_j_ = 0;
  std::set<std::string> labels_that_are_names_;
};

}  // namespace wattune
