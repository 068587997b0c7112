// Finds a count of work in one line of a job's output.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace wattune {

struct CounterReading {
  std::string counter;  // the same for every line of one counter, and fit to show
  double count = 0;
};

class ProgressPattern {
 public:
  // Knows the progress bars of tqdm, Rich and Keras, and lines such as "step 120" or "iteration 40/500".
  ProgressPattern() = default;
  // The user's own pattern, whose first group is the count.
  explicit ProgressPattern(const std::string& regex);

  // A bar is drawn with no line end, so a line that has none yet can count too, if its number is plainly whole.
  std::optional<CounterReading> read(std::string_view line, bool is_finished) const;

 private:
  std::shared_ptr<const re2::RE2> own_;
};

}  // namespace wattune
