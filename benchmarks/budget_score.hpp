// Holds runs under a power budget against equal shares and an oracle.
#pragma once

#include <fmt/core.h>

#include "sim/simulated_node.hpp"

namespace wattune {

struct BudgetScore {
  double nodes = 0, ours = 0, equal = 0, oracle = 0, excess_w = 0;
  double jobs = 0, true_slowdowns = 0;

  // Every job is allowed its slowdown limit, so a smaller slowdown counts as that.
  void add(const NodeScene& scene) {
    const auto worst_of = [&](const NodeResult& result) {
      return std::max(result.slowdown(), scene.commands.front().goal.max_slowdown.value_or(0));
    };
    const NodeResult result = play_node(scene);
    ++nodes;
    ours += worst_of(result);
    equal += worst_of(play_node(scene, Sharer::equal_shares));
    oracle += worst_of(play_node(scene, Sharer::oracle));
    excess_w = std::max(excess_w, result.excess_w);
    for (const SceneResult& job : result.commands) ++jobs, true_slowdowns += job.has_true_slowdown() ? 1 : 0;
  }

  double gap_closed() const { return (equal - ours) / (equal - oracle); }

  static void print_header() {
    fmt::print(
        "| The slowest job's slowdown | Equal shares | Wattune | Oracle | Gap closed | Intervals that hold | Limits "
        "above the budget |\n|---|---|---|---|---|---|---|\n");
  }

  void print(const std::string& name) const {
    fmt::print("| {} | {:.1f}% | {:.1f}% | {:.1f}% | {:.0f}% | {:.0f}% | {:.0f} W |\n", name, 100 * equal / nodes,
               100 * ours / nodes, 100 * oracle / nodes, 100 * gap_closed(), 100 * true_slowdowns / jobs, excess_w);
  }
};

}  // namespace wattune
