#pragma once

#include <optional>
#include <string>

namespace wattune {

// Such as 1700W or 1.7kW. Throws bad_input for anything else, and for no power at all.
double parse_budget_w(std::string_view text);

// A file that holds a power budget, and that others may write at any time.
class BudgetFile {
 public:
  explicit BudgetFile(std::string path) : path_(std::move(path)) {}

  // Throws bad_input unless it holds one budget.
  double read() const;
  // Gives a budget only once two readings in a row agree, since a file that is being written may hold half a number.
  // Warns once of each fault.
  std::optional<double> read_again();

 private:
  std::string path_, fault_, said_;
  std::optional<double> seen_w_;
};

}  // namespace wattune
