#pragma once

#include "results/job_columns.hpp"
#include "results/sweep_fields.hpp"

namespace wattune {

// Reads each row of a sweep on its own.
class SweepRowReader {
 public:
  SweepRowReader(const Table& table, const ColumnChoices& choices);

  // Reads the table's present row.
  SweepRow read() const;

  // An export says all that there is to know of each run, so nothing about it has to be guessed.
  bool is_export() const { return status_.has_value(); }
  const SweepFields& fields() const { return fields_; }
  // The columns that may tell jobs apart, in the order of a row's cells.
  const std::vector<Table::Column>& others() const { return others_; }
  std::string counter_name(Table::Column column) const;
  bool is_figure(Table::Column column) const;
  // The present row's value there, in our unit, whether it can be true or not.
  std::optional<double> quantity(const FoundColumn& found) const;

 private:
  std::optional<Table::Column> claim(std::string_view key);
  std::optional<double> amount(const FoundColumn& found, bool is_required) const;
  void check_plausible(const FoundColumn& found, double value) const;
  std::string name_in(Table::Column column) const;
  std::string workload() const;
  void read_setting(Measurement& row) const;

  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> parsed(Table::Column column, Parse parse) const {
    try {
      return parse(table_.text(column));
    } catch (const std::exception& error) {
      throw table_.error(column, error.what());
    }
  }

  const Table& table_;
  SweepFields fields_;
  std::vector<bool> claimed_;
  std::optional<Table::Column> status_, origin_, gpus_;
  std::vector<Table::Column> parameters_, counters_, others_;
  std::vector<std::pair<Table::Column, std::optional<double> Measurement::*>> numbers_;
  std::vector<std::pair<Table::Column, std::string Measurement::*>> texts_;
};

}  // namespace wattune
