// What the readers of both profilers share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/held_values.hpp"
#include "text/table.hpp"

namespace wattune {

constexpr double kThreadsPerWarp = 32;

// Names that were pasted from a web page have no-break spaces.
std::string with_plain_spaces(std::string_view text);

// An empty measurement of the row's kernel. Its name loses the return type and the parameters, which each kind of
// export spells in its own way.
Measurement kernel_in(const Table& table, Table::Column kernel, std::optional<Table::Column> device);

double seconds_in(const Table& table, Table::Column column, std::string_view unit, std::optional<double> value);

// Works out `warps` from the instructions, or `inst_per_warp` from `warps`, where the profile lacks one.
void complete_warps(Counters& counters);

// Gathers the metrics of a file that has a row for each, in whatever order.
class KernelRows {
 public:
  // Rows belong together if they agree in these columns.
  KernelRows(const Table& table, std::initializer_list<std::string_view> identifying_keys);

  Measurement& of_current_row(Table::Column kernel, std::optional<Table::Column> device);
  std::vector<Measurement> take() { return std::move(kernels_); }

 private:
  const Table& table_;
  std::vector<Table::Column> identifying_;
  std::map<std::vector<std::string>, std::size_t> positions_;
  std::vector<Measurement> kernels_;
  std::optional<Table::Column> metric_name_;
  HeldValues held_;
};

}  // namespace wattune
