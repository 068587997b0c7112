#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "live/witness/progress_line.hpp"

namespace wattune {

// The counter that a job's pace is taken from, as of its last step forward.
struct FollowedCounter {
  std::string name;
  double t_s = 0;
  // Sums over the intervals between its lines. Those that held a restart or an evaluation are left out.
  double work = 0, seconds = 0;
  double usual_gap_s = 0;
  bool is_late = false;  // the GPU has worked for much longer than that gap, so it does something else
};

// Follows the counters that a job prints, in bounded memory, and picks the one that counts its work. It goes by how
// they behave and not by their names: a counter has to rise while the GPU works. Any thread may call it.
class PrintedProgress {
 public:
  explicit PrintedProgress(ProgressPattern pattern = {}) : pattern_(std::move(pattern)) {}

  // Output that arrived at this time. Each stream has a number of its own.
  void add(int stream, std::string_view bytes, double t_s);

  // `working_s` is how long the GPU has worked since the last call.
  std::optional<FollowedCounter> follow(double working_s);

  // The last output did not end its line, as a progress bar's does not.
  bool is_mid_line() const { return is_mid_line_; }

 private:
  struct Counter {
    FollowedCounter sums;
    double count = 0;
    double worked_at_s = 0;  // the GPU's working time at its last step forward
    std::size_t intervals = 0;
    std::deque<double> gaps_s;
  };

  void take(const CounterReading& reading, double t_s);
  double silent_s(const Counter& counter) const { return worked_s_ - counter.worked_at_s; }
  bool is_given_up(const Counter& counter) const;

  ProgressPattern pattern_;
  std::mutex mutex_;
  std::map<int, std::string> unfinished_;  // by stream
  std::map<std::string, Counter> counters_;
  std::string followed_;
  double worked_s_ = 0;
  std::atomic<bool> is_mid_line_ = false;
};

}  // namespace wattune
