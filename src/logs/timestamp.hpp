#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wattune {

class Table;

inline constexpr double kDayS = 86400;

// Reads one column of times in order, as seconds since 1970. A time without a zone is taken as it stands.
// It knows dates with / - or . in either order, times of day alone, and plain seconds or milliseconds.
class TimestampReader {
 public:
  // Throws bad_input, without a place, on text that is no time.
  double read(std::string_view text);
  // A plain number follows the table's decimal mark, and an error names the place.
  double read(const Table& table, std::size_t column);

 private:
  double days_of(std::string_view date);

  std::string last_date_;
  double last_days_ = 0;
  bool order_is_unsure_ = false;
  std::optional<double> last_time_of_day_s_;
};

// "2025-03-20 03:15:05.538".
std::string timestamp_text(double t_s);

}  // namespace wattune
