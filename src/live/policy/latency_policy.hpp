#pragma once

#include <cmath>
#include <functional>
#include <set>

#include "live/policy/load_comparison.hpp"
#include "live/policy/policy.hpp"
#include "live/server/latency_target.hpp"

namespace wattune {

struct ServerGoal {
  std::vector<LatencyTarget> targets;
  std::optional<double> max_slowdown;  // of each mean latency, at equal load
};

// Keeps a server's clock as low as its latencies allow. A server's throughput follows its load and not its clock, so it
// has no pace.
class LatencyPolicy : public Policy {
 public:
  // Throws if the page cannot be had.
  using PageReader = std::function<ServerReading()>;

  LatencyPolicy(const Card& card, const ServerGoal& goal, PageReader read);

  Proposal propose(const Situation& situation) override;
  std::optional<Achieved> achieved() const override;
  std::string server() const override { return last_ ? last_->server : ""; }

 private:
  // The most by which the clock may slow the work from now on.
  double follow_page(const Window& window, double bound, bool is_free);
  void count_latencies(const ServerReading& change, double seconds, bool was_at_default);
  void compare(LoadComparison::Interval interval, double now_s);
  double steer(const ServerReading& change, double seconds, double bound_in_force, double now_s);
  double lose_sight(const std::string& why);
  void say_once(const std::string& text);

  const Card& card_;
  std::optional<double> max_slowdown_;
  std::vector<LatencyBudget> budgets_;
  PageReader read_;

  std::optional<ServerReading> last_;
  double read_at_s_ = 0;
  bool has_lost_sight_ = false;
  std::set<std::string> said_;

  double steered_bound_ = 0, last_bound_ = 0, lowered_until_s_ = -INFINITY;
  double last_fullness_ = 0, cliff_bound_ = INFINITY;
  double last_waiting_ = 0, queue_until_s_ = 0;

  LoadComparison comparison_;
  // These count only the time in which the server had work.
  double busy_s_ = 0, next_look_s_ = 0, looked_s_ = 0, look_share_ = 0;
  double request_s_ = 0;  // how long a request stays, of late
};

}  // namespace wattune
