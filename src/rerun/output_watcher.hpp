#pragma once

#include <array>

#include "rerun/time_pattern.hpp"
#include "text/digest.hpp"

namespace wattune {

// Follows a job's two output streams in bounded memory.
class OutputWatcher {
 public:
  explicit OutputWatcher(std::optional<TimePattern> pattern, bool digests = false)
      : pattern_(std::move(pattern)), digests_(digests) {}

  void add(int stream, std::string_view bytes);
  // Takes up lines that have no end.
  void finish();

  std::optional<double> time_s() const { return time_s_; }
  std::string tail() const;
  // Of standard output, without the lines that hold the time.
  std::uint32_t digest() const { return digest_.value(); }

 private:
  void end_line(int stream);

  std::optional<TimePattern> pattern_;
  bool digests_;
  std::array<std::string, 2> lines_;
  std::optional<double> time_s_;
  std::string tail_;
  Digest digest_;
};

}  // namespace wattune
