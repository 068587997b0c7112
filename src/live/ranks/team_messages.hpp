// What the ranks of one job tell each other. Every round is one reduction of the same few numbers, however many ranks
// there are. A rank leaves at 0 whatever it has nothing to say about.
#pragma once

#include <functional>
#include <vector>

#include "live/loop.hpp"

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

// A window's figures, from the ranks that hold GPUs. Every rank adds its work.
struct TeamSums {
  double work = 0;
  double holders = 0, unready_holders = 0, gpus = 0;
  double span_s = 0, held_s = 0, power_w = 0, power_error_w = 0, memory_percent = 0, drawn_j = 0;
  double working_shares = 0;
};

// The same, where only the largest matters.
struct TeamMaxima {
  double step = 0, step_s = 0, lag_steps = 0;
  double has_left = 0, troubled_rank = 0;  // the second is one more than its number
  double first_holder = 0;                 // the number of ranks, less its own
  double is_disturbed = 0, pause_s = 0, has_missed_setting = 0;
  double core_mhz = 0, lead_in_s = 0, shortest_span_s = 0;
  double kind = 0, kind_complement = 0;  // of the GPUs, which are all alike if these add up to `kKinds`
  double power_w = 0, dram_activity = 0, memory_percent = 0, slack = 0;

  static constexpr double kKinds = 1 << 24;
};

// The next window, and what has been achieved. Only the rank that leads fills it in, so a sum hands it to all.
struct TeamPlan {
  // The setting comes into force after the first of these steps, and the span lies between the other two.
  double change_step = 0, open_step = 0, close_step = 0;
  double phase = 0, is_preparing = 0;
  SettingNumbers setting, as_found, safe;

  double shown_phase = 0, is_settled = 0, energy_saving = 0, slowdown = 0;
  double has_verdict = 0, has_saving = 0;
  SettingNumbers best;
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
