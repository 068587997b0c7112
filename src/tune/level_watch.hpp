#pragma once

#include <deque>
#include <map>

#include "base/setting.hpp"
#include "tune/pairing.hpp"

namespace wattune {

// Compares each window with the last few at its setting, to tell a stall from a change in the job.
class LevelWatch {
 public:
  // What counts as far from the level, as logarithms. Power and memory use are not watched without a threshold for
  // power.
  struct Thresholds {
    double time = 0;
    std::optional<double> power;
  };

  struct Finding {
    int in_a_row = 0;  // how many windows in a row, this one included, were far off on the same side
    double time_shift = 0;
    bool is_common = false;  // such windows keep coming, so they are part of the job
  };

  // `slowest_s` is the longest that a setting's first window can truly take, which may be infinite.
  Finding see(const Setting& setting, const Figures& figures, const Thresholds& thresholds, double slowest_s);

  // The window becomes part of the level.
  void believe(const Setting& setting, const Figures& figures);

  std::optional<double> time_s(const Setting& setting) const;
  bool is_in_doubt() const { return streak_ != 0; }

 private:
  struct Level {
    std::deque<double> log_times, log_powers, memory_utilizations;
  };

  std::map<Setting, Level> levels_;
  int streak_ = 0;  // negative below the level
  std::deque<bool> recent_outliers_;
};

}  // namespace wattune
