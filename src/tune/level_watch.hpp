#pragma once

#include <deque>
#include <map>
#include <optional>

#include "base/setting.hpp"

namespace wattune {

// Compares each run with the last few at its setting, to tell a stall from a change in the job.
class LevelWatch {
 public:
  struct Finding {
    int in_a_row = 0;  // how many runs in a row, this one included, were far off on the same side
    double time_shift = 0;
    bool is_common = false;  // such runs keep coming, so they are part of the job
  };

  // A run is far off beyond `threshold`, a logarithm. `slowest_s` is the longest that a setting's first run should
  // take, which may be infinite.
  Finding see(const Setting& setting, double time_s, double threshold, double slowest_s);

  // The run becomes part of the level.
  void believe(const Setting& setting, double time_s);

  std::optional<double> time_s(const Setting& setting) const;

 private:
  std::map<Setting, std::deque<double>> log_times_;
  int streak_ = 0;  // negative below the level
  std::deque<bool> recent_outliers_;
};

}  // namespace wattune
