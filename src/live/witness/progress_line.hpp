// Finds the numbers in one line of a job's output. It knows no tool's format: any number may be a count of work.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace wattune {

struct PrintedNumber {
  // The same in every line of one form. It comes from the words before the number and the signs around it.
  std::uint64_t place = 0;
  double value = 0;
  std::string_view word, total;  // before it and, as in "40/500", after it

  // Such as "iteration N/500". It is fit to show.
  std::string name() const;
};

using NumberSink = std::function<void(const PrintedNumber&)>;

// A bar is drawn with no line end, so a line that has none yet counts too, up to its last whole number.
void find_numbers(std::string_view line, bool is_finished, const NumberSink& sink);

// Finds the counts in a line in some other way.
using NumberFinder = std::function<void(std::string_view line, bool is_finished, const NumberSink& sink)>;

// For the user's own pattern, whose first group is the count. Throws bad_input if it has none.
NumberFinder finder_for_regex(const std::string& regex);

}  // namespace wattune
