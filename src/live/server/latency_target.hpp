#pragma once

#include <optional>

#include "base/watch_record.hpp"
#include "live/server/metrics_page.hpp"

namespace wattune {

struct LatencyTarget {
  std::string text;
  LatencyKind kind = LatencyKind::request;
  std::optional<double> share;  // 0.9 for p90, and nothing for the mean
  double seconds = 0;
};

// "first-token:p90=750ms" or "request:mean=2s".
LatencyTarget parse_latency_target(std::string_view text);

// What a server can still afford to miss of one target. Each latency earns a little less than the target allows, and
// each miss spends. Only some seconds' earnings can be saved up, so a quiet hour cannot pay for a bad minute.
class LatencyBudget {
 public:
  explicit LatencyBudget(LatencyTarget target) : target_(std::move(target)) {}

  // `change` is what happened in the last `seconds`.
  void add(const ServerReading& change, double seconds, bool was_at_default);

  // From 0, where nothing is left, to 1.
  double fullness() const;
  // Why the page cannot show whether the target is met; empty if it can.
  const std::string& why_unprovable() const { return why_unprovable_; }
  // The bucket's edge that stands in for a target between two edges.
  std::optional<double> stricter_s() const { return stricter_s_; }
  bool is_missed_at_default() const;

  const LatencyTarget& target() const { return target_; }
  LatencyResult result() const;

 private:
  std::optional<double> cost_of(const ServerReading& change);
  double allowance() const { return target_.share ? 1 - *target_.share : 1; }
  double capacity() const;

  LatencyTarget target_;
  std::string why_unprovable_;
  std::optional<double> stricter_s_;
  double left_ = 0;
  double recent_count_ = 0;
  double count_ = 0, cost_ = 0;
  // Since the clock was last lowered.
  double default_s_ = 0, default_count_ = 0, default_cost_ = 0;
};

}  // namespace wattune
