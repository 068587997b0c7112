// What the ranks of one job tell each other. Every round is one reduction of the same few numbers, however many ranks
// there are. A rank leaves at 0 whatever it has nothing to say about.
#pragma once

#include <functional>
#include <vector>

#include "live/loop/loop_progress.hpp"

namespace wattune {

// A way to reduce over all ranks. Neither call waits, and only one reduction is open at a time.
struct Reduction {
  struct Numbers {
    std::vector<double> sums, maxima;
  };

  int rank = 0, ranks = 1;
  std::function<void(const Numbers&)> start;
  std::function<std::optional<Numbers>()> poll;
};

struct SettingNumbers {
  double core_mhz = 0, waiting_mhz = 0, power_limit_w = 0;

  static SettingNumbers of(const Setting& setting);
  Setting setting() const;
};

// The time since the last report, from the ranks that hold GPUs. Every rank adds its work.
struct TeamSums {
  double work = 0;
  double holders = 0, unready_holders = 0, gpus = 0;
  // Shares of the time: still at the plan before, and held back by a pause or by silence.
  double carried = 0, held_back = 0;
  double power_w = 0, busy = 0, memory = 0, drawn_j = 0;
};

// The same, where only the largest matters.
struct TeamMaxima {
  double step = 0, step_s = 0, lag_steps = 0;
  double has_left = 0, troubled_rank = 0;  // the second is one more than its number
  double first_holder = 0;                 // the number of ranks, less its own
  double is_out_of_step = 0, is_hindered = 0, takes_only_safe_step = 0, has_slack_moved = 0;
  double kind = 0, kind_complement = 0;  // of the GPUs, which are all alike if these add up to `kCeiling`
  // Of any GPU. The least of a figure is sent as its distance below `kCeiling`.
  double most_mhz = 0, most_power_w = 0, most_memory = 0, least_power_w = 0, least_memory = 0;

  static constexpr double kCeiling = 1 << 24;
};

// The next window, and what has been achieved. Only the rank that leads fills it in, so a sum hands it to all.
struct TeamPlan {
  // The rung comes into force after the first of these steps, and the next report follows the second.
  double change_step = 0, report_step = 0;
  double rung = 0, safe_rung = 0, power_limit_w = 0;
  // The kind of work, or 0. Each holder works out its GPUs' slack in it from the figures of the busiest GPU.
  double work_kind = 0, least_share = 0, small_step = 0, most_power_w = 0, most_memory = 0;

  double phase = 0, energy_saving = 0, slowdown = 0, has_best = 0, best_power_w = 0;
  SettingNumbers setting, best, default_setting;
  Estimate best_saving, best_slowdown;

  void show(const LoopProgress& progress);
  LoopProgress progress() const;
};

struct TeamMessage {
  TeamSums sums;
  TeamPlan plan;
  TeamMaxima maxima;

  Reduction::Numbers numbers() const;
  static TeamMessage of(const Reduction::Numbers& numbers);
};

}  // namespace wattune
