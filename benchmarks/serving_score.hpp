// Holds tunings of simulated servers against the truth.
#pragma once

#include <fmt/core.h>

#include "sim/simulated_server.hpp"

namespace wattune {

// By how much the worst phase falls short of a target's share, or the worst mean passes its limit.
inline double shortfall(const ServingTruth& truth, const ServingTruth& at_default, const ServerGoal& goal,
                        double phase_s) {
  double worst = goal.max_slowdown ? truth.slowdown_against(at_default) - *goal.max_slowdown : -1;
  for (const LatencyTarget& target : goal.targets) {
    worst = std::max(worst, target.share ? *target.share - truth.worst_share_within(target, phase_s)
                                         : truth.mean_s(target.kind) / target.seconds - 1);
  }
  return worst;
}

struct ServingScore {
  static constexpr const char* kPromises = "Runs that fall short | Worst by | Intervals that hold: saving, slowdown |";

  double runs = 0, saved = 0, short_runs = 0, worst = 0, true_savings = 0, true_slowdowns = 0, false_verdicts = 0;

  void add(const ServingResult& result, const ServerGoal& goal, double phase_s) {
    const double short_by = shortfall(result.truth, result.at_default, goal, phase_s);
    ++runs;
    saved += result.saving();
    short_runs += short_by > 0 ? 1 : 0;
    worst = std::max(worst, short_by);
    true_savings += result.has_true_saving() ? 1 : 0;
    true_slowdowns += result.has_true_slowdown() ? 1 : 0;
    for (std::size_t target = 0; target < goal.targets.size(); ++target) {
      const bool is_met = shortfall(result.truth, result.at_default, {{goal.targets[target]}}, INFINITY) <= 0;
      false_verdicts += result.record.latencies.at(target).met == !is_met ? 1 : 0;
    }
  }

  std::string promises() const {
    return fmt::format("{} | {:.1f} points | {:.0f}%, {:.0f}% |", short_runs, 100 * worst, 100 * true_savings / runs,
                       100 * true_slowdowns / runs);
  }
};

}  // namespace wattune
