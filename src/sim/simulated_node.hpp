// A machine whose jobs share a power budget, in simulated time.
#pragma once

#include "live/budget/power_budget.hpp"
#include "sim/scene.hpp"

namespace wattune {

struct NodeScene {
  std::vector<Scene> commands;       // each has GPUs of its own
  std::map<double, double> budgets;  // the watts from each moment on, the first at 0
  std::vector<double> leakages;      // of the first GPUs
};

struct NodeResult {
  std::vector<SceneResult> commands;
  // The most by which the limits have added up to more than a budget that they could keep.
  double excess_w = 0;
  // The time for which more than the budget was drawn, and all the time.
  double overdrawn_s = 0, seconds = 0;

  double slowdown() const;
};

// Who shares the watts out. An oracle knows each job's present work, and gives all the same slowdown. Neither it nor
// equal shares tune for energy.
enum class Sharer { wattune, equal_shares, oracle };

// Sees the budget after each tick.
using BudgetSink = std::function<void(double t_s, const PowerBudget&, std::span<const PowerBudget::Consumer>)>;

NodeResult play_node(const NodeScene& scene, Sharer sharer = Sharer::wattune, const BudgetSink& on_tick = {});

// Of random shape: jobs come, go and change, and so may the budget.
NodeScene drawn_node(std::uint64_t seed, const std::vector<WorkCurve>& recorded = {});

}  // namespace wattune
