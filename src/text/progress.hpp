#pragma once

#include <string>

#include "base/measurement.hpp"

namespace wattune {

// On a terminal, a bar with the time remaining. Elsewhere, a line for each step. All on standard error.
class Progress {
 public:
  explicit Progress(std::size_t steps);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  // A step that was done earlier, and says nothing about the pace.
  void skip() { ++skipped_; }
  void begin(const std::string& label);
  void advance_to(double share_of_step);
  void finish() { ++finished_; }
  // A step whose beginning was not seen.
  void finish_elsewhere(const std::string& label);

  void report_failure(const Measurement& run);

 private:
  void clear();

  std::size_t steps_, skipped_ = 0, finished_ = 0;
  std::string label_;
  bool on_terminal_;
  double start_s_, drawn_s_ = 0;
};

}  // namespace wattune
