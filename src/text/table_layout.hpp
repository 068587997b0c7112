// Tells the lines around and within a table that are not its data.
#pragma once

#include <string>
#include <vector>

#include "text/csv.hpp"

namespace wattune {

// A markdown fence, or a profiler's message such as "==123== Profiling result:".
bool is_fence_or_log(std::string_view line);

bool repeats_titles(const CsvSplitter& row, const std::vector<std::string>& titles);
bool is_blank_or_comment(const CsvSplitter& row, std::size_t header_width);

// Whether the row holds the columns' units: most of its cells are units, and none is a number.
bool is_units_row(const CsvSplitter& row);

// "ms" from " [ms]" or "(ms)".
std::string_view bare_unit(std::string_view cell);

}  // namespace wattune
