// Finds the column that holds a field, with its unit, in sweeps and logs alike: by --column, or by its usual headers.
#pragma once

#include <map>
#include <span>

#include "text/table.hpp"

namespace wattune {

enum class Field { device, workload, gpu, repeat, time, power, energy, core, mem, power_limit };

struct FoundColumn {
  Table::Column column = 0;
  Field field = Field::time;
  std::string unit;  // in lower case; empty if the header names none
  bool was_chosen = false;
  std::size_t rank = 0;  // among the usual headers
};

// What the user has said with --column FIELD=HEADER.
class ColumnChoices {
 public:
  // Throws bad_input on an unknown field or unit.
  void add(std::string_view text);

  bool has(Field field) const { return choices_.contains(field); }
  // Whether it has any of the headers that were named.
  bool fits(const TableHeader& header) const;
  // Nothing is chosen for a file that has none of them, so that files of other layouts can be read beside it.
  ColumnChoices for_file(const std::string& name, const TableHeader& header) const;

  // The chosen columns or else those with a usual header, the best first. `usual` are keys without their unit, and may
  // follow a word such as "gpu" or "avg". Throws if a chosen header is missing.
  std::vector<FoundColumn> find(const TableHeader& header, Field field, std::span<const std::string_view> usual) const;

 private:
  struct Choice {
    std::string unit, headers;
  };

  std::map<Field, Choice> choices_;
};

// The first of those found. Throws if the second is just as likely.
std::optional<FoundColumn> best_of(const Table& table, const std::vector<FoundColumn>& found);

// Takes a unit of the field off the end of a key such as "power_mw", and gives it.
std::string take_unit(std::string& key, Field field);

// The unit of the present row's cell: the header's, the units row's or the cell's own. Empty if none says.
std::string unit_of(const Table& table, const FoundColumn& found);
// How many seconds, watts, joules or MHz that unit is. No unit counts as those.
double size_of(std::string_view unit, Field field);
// The cell in those units. Nothing for a placeholder.
std::optional<double> quantity_in(const Table& table, const FoundColumn& found);

// "--column power_mw=HEADER", ready to be typed.
std::string column_option(std::string_view field, const std::string& title);
// Says that no column holds `what`, lists the headers, and shows the option with this field.
Error missing_column(const std::string& name, const TableHeader& header, std::string_view what, std::string_view field);

}  // namespace wattune
