#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wattune {

class Table;
struct FoundColumn;

inline constexpr double kDayS = 86400;

// Reads one column of times in order, as seconds since 1970. A time without a zone is taken as it stands.
// It knows dates with / - or . in either order, times of day alone, dates as nvidia-smi spells them out, and plain
// counts.
class TimestampReader {
 public:
  // Throws bad_input, without a place, on text that is no time.
  double read(std::string_view text);
  // A plain number follows the table's decimal mark, and an error names the place.
  double read(const Table& table, std::size_t column);
  // The same for a column that may have a unit.
  double read(const Table& table, const FoundColumn& found);

 private:
  double days_of(std::string_view date);

  std::string last_date_;
  double last_days_ = 0;
  bool order_is_unsure_ = false;
  std::optional<double> last_time_of_day_s_, first_count_;
  bool has_checked_for_days_ = false;
};

// As in "Thu Jan  2 10:00:00 2025".
bool is_spelled_out_date(std::string_view text);

// "2025-03-20 03:15:05.538".
std::string timestamp_text(double t_s);

}  // namespace wattune
