// Finds which of a sweep's other columns tell one job from another, so that only true repeats are averaged.
#pragma once

#include <string>
#include <vector>

#include "base/measurement.hpp"

namespace wattune {

struct OtherColumn {
  std::string key;
  bool is_text = false;
};

struct SweepRow {
  Measurement run;
  std::vector<std::string> cells;  // one for each of the other columns
};

// Their places among the columns. Where the rows are not the `whole` file, a column that has not varied yet may still
// do so.
std::vector<std::size_t> columns_that_name_jobs(const std::vector<OtherColumn>& columns,
                                                const std::vector<SweepRow>& rows, bool whole);

// The usual ratio between the longest and the shortest time of a setting's repeats; 1 if there are none.
double spread_of_repeats(const std::vector<SweepRow>& rows);

}  // namespace wattune
