#pragma once

#include <cmath>

#include "base/watch_record.hpp"
#include "live/server/latency_target.hpp"

namespace wattune {

// What one engine can still afford to miss of one target. Each latency earns a little less than the target allows, and
// each miss spends. Only some seconds' earnings can be saved up, so a quiet hour cannot pay for a bad minute.
class LatencyBudget {
 public:
  // What has come since the last reading.
  struct Entry {
    const EngineReading& change;
    double busy_s = 0;
    double fall = 0;  // of the clock in force, as a share
    // Of the lowest clock that these latencies have met. A long one ends well after the clock has risen again.
    double met_fall = 0;
    double request_s = 0;
  };

  explicit LatencyBudget(LatencyTarget target) : target_(std::move(target)) {}

  void add(const Entry& entry);

  bool is_overdrawn() const { return left_ < 0 || !why_unprovable_.empty(); }
  // By what share the clock may fall, as far as this target goes.
  double allowed_fall() const;
  // Why the page cannot show whether the target is met; empty if it can.
  const std::string& why_unprovable() const { return why_unprovable_; }
  // The bucket's edge that stands in for a target between two edges.
  std::optional<double> stricter_s() const { return stricter_s_; }
  // The default has missed the target of late, or at least that edge.
  bool is_missed_at_default() const;

  const LatencyTarget& target() const { return target_; }
  // `unseen_share` more latencies than were counted may have come while the page could not be read.
  LatencyResult result(double unseen_share) const;

 private:
  // Misses, or for a mean the latencies' sum in units of the target. Between two edges, they are known only as a range.
  struct Cost {
    double most = 0, least = 0;
  };

  std::optional<Cost> cost_of(const EngineReading& change);
  double allowance() const { return target_.share ? 1 - *target_.share : 1; }
  double capacity() const;
  void move_depth(double capacities, const Entry& entry);

  LatencyTarget target_;
  std::string why_unprovable_;
  std::optional<double> stricter_s_;
  double left_ = 0, depth_ = 0, missed_at_depth_ = INFINITY;
  double recent_count_ = 0, recent_s_ = 0, saved_s_ = 0;
  double count_ = 0;
  Cost cost_;
  // Since the clock was last lowered.
  double default_s_ = 0, default_count_ = 0, default_cost_ = 0;
};

}  // namespace wattune
