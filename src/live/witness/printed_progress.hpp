#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "live/glance.hpp"
#include "live/witness/progress_line.hpp"

namespace wattune {

// Follows every number that a job prints, in bounded memory, and makes marks of those that keep rising. Whether one of
// them counts the job's work is for its challenge to show. Any thread may call it.
class PrintedProgress {
 public:
  // Without a finder, every number is tried.
  explicit PrintedProgress(NumberFinder finder = {}) : finder_(finder ? std::move(finder) : find_numbers) {}

  // Output that arrived at this time. Each stream has a number of its own.
  void add(int stream, std::string_view bytes, double t_s);
  // A number that came in some other way.
  void add(const PrintedNumber& number, double t_s);
  std::vector<Mark> take_marks();

  // Empty for a counter that has been forgotten.
  std::string name_of(Source source) const;
  bool has_found_a_counter() const { return has_found_a_counter_; }
  // The last output did not end its line, as a progress bar's does not.
  bool is_mid_line() const { return is_mid_line_; }

 private:
  struct Series {
    std::string name;
    double value = 0, seen_at_s = 0, rose_at_s = 0;
    int rises = 0, falls = 0;
    std::optional<Source> source;  // once it is taken for a counter
  };

  void take(const PrintedNumber& number, double t_s);
  bool make_room_for_counter(double t_s);

  NumberFinder finder_;
  mutable std::mutex mutex_;
  std::map<int, std::string> unfinished_;  // by stream
  std::map<std::uint64_t, Series> series_;
  std::vector<Mark> marks_;
  std::atomic<bool> has_found_a_counter_ = false;
  std::atomic<bool> is_mid_line_ = false;
};

}  // namespace wattune
