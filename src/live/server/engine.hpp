#pragma once

#include "live/server/latency_account.hpp"
#include "live/server/latency_budget.hpp"

namespace wattune {

struct ServerGoal {
  std::vector<LatencyTarget> targets;
  std::optional<double> max_slowdown;  // of each mean latency, at equal load
};

// One engine or model of a server. Each keeps the limit and the targets on its own.
class Engine {
 public:
  // Requests count from `first` on.
  Engine(const Ladder& ladder, const ServerGoal& goal, EngineReading first, double now_s);

  // Gives what has happened since the last reading.
  EngineReading see(const EngineReading& reading, double now_s, const ClockHistory& history, double default_mhz);
  void age();
  void forget_challenges();

  // The kinds of latency that have been seen, and that the limit applies to.
  std::vector<const LatencyAccount*> accounts() const;
  // The one that shows best how long the GPU is busy. Null until a request has been seen.
  const LatencyAccount* main_account() const;
  // Its requests are decoded in one batch, whose steps go on for as long as any of them is there.
  bool shares_steps() const { return accounts_.contains(LatencyKind::token); }
  // The share that a rung adds to a request's time if they share their steps, and otherwise to the GPU's own time.
  Estimate loss_at(Rung rung) const;
  const std::vector<LatencyBudget>& budgets() const { return budgets_; }

  // 1 where requests come however slow the server is, and 0 where each waits for an answer to another.
  double openness() const;
  double running() const { return running_; }
  double waiting() const { return last_.waiting; }
  // The queue has been there at two readings in a row.
  double lasting_queue() const { return lasting_queue_; }
  double request_s() const { return request_s_; }
  double worked_at_s() const { return worked_at_s_; }
  bool has_restarted() const { return has_restarted_; }

 private:
  void follow_openness(const EngineReading& change, double running, double seconds);

  const Ladder* ladder_;
  std::optional<double> limit_;
  std::map<LatencyKind, LatencyAccount> accounts_;
  std::vector<LatencyBudget> budgets_;

  EngineReading last_;
  double read_at_s_, worked_at_s_;
  double running_ = 0, lasting_queue_ = 0, request_s_ = 0;
  double count_changes_ = 0, open_count_changes_ = 0, mean_present_ = 0;
  bool has_restarted_ = false;
};

}  // namespace wattune
