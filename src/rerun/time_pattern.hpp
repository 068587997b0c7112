#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace wattune {

// Finds the time that a program prints. The first group is the number; its unit is the word after it, or seconds.
class TimePattern {
 public:
  explicit TimePattern(const std::string& regex);

  // The last match in the line.
  std::optional<double> seconds_in(std::string_view line) const;
  const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace wattune
