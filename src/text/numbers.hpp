#pragma once

#include <optional>
#include <string_view>

namespace wattune {

enum class DecimalMark { unknown, point, comma };

// A number as people and spreadsheets write it: 1234.5, "1,234.5", "1.234,5", "1 234,5" or 1'234.5.
struct WrittenNumber {
  std::optional<double> with_point;  // its value if the point is the decimal mark
  std::optional<double> with_comma;

  bool is_number() const { return with_point || with_comma; }
  bool is_ambiguous() const { return with_point && with_comma && with_point != with_comma; }
  // The decimal mark that this spelling shows the file to use, if it shows one.
  DecimalMark evidence() const;
};

WrittenNumber read_number(std::string_view text);

// Above 0, and such that products and squares of it stay finite.
inline bool is_real_quantity(double value) { return value >= 1e-30 && value <= 1e30; }

// Empty, or a placeholder such as NA, nan, - or anything in square brackets.
bool is_missing(std::string_view text);

}  // namespace wattune
