// Which of a log's columns hold what.
#pragma once

#include "text/columns.hpp"

namespace wattune {

struct LogFields {
  // One GPU's power in each row, with the best column first.
  struct Series {
    std::string id;  // only where each GPU has columns of its own
    std::vector<FoundColumn> powers;
  };

  std::vector<Series> series;
  std::optional<FoundColumn> time, limit;
  std::optional<Table::Column> date, host, name;
  std::vector<FoundColumn> id;

  // Throws, with the headers and the option to type, if there is no power.
  static LogFields of(const Table& table, const ColumnChoices& choices);
};

bool is_log_header(const TableHeader& header, const ColumnChoices& choices);

}  // namespace wattune
