#pragma once

#include <array>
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

// Follows a job's two output streams in bounded memory.
class OutputWatcher {
 public:
  explicit OutputWatcher(std::optional<TimePattern> pattern) : pattern_(std::move(pattern)) {}

  void add(int stream, std::string_view bytes);
  // Takes up lines that have no end.
  void finish();

  std::optional<double> time_s() const { return time_s_; }
  std::string tail() const;

 private:
  void end_line(std::string& line);

  std::optional<TimePattern> pattern_;
  std::array<std::string, 2> lines_;
  std::optional<double> time_s_;
  std::string tail_;
};

}  // namespace wattune
