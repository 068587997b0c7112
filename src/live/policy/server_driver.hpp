#pragma once

#include <cmath>
#include <functional>
#include <set>

#include "live/driver.hpp"
#include "live/policy/latency_target.hpp"
#include "live/policy/load_comparison.hpp"

namespace wattune {

struct ServerGoal {
  std::vector<LatencyTarget> targets;
  std::optional<double> max_slowdown;  // of each mean latency, at equal load
};

// Keeps a server's clock as low as its latencies allow. A server's throughput follows its load and not its clock, so it
// has no pace for the controller's windows. It reads no clock, so it runs in simulated time too.
class ServerDriver : public WatchDriver {
 public:
  // Throws if the page cannot be had.
  using PageReader = std::function<ServerReading()>;

  // The first of the settings is the default.
  ServerDriver(const ServerGoal& goal, const std::vector<Setting>& settings, Instruments& gpus, const Delays& delays,
               PageReader read);

  void tick(const Glance& glance) override;
  DriverStatus status() const override;

 private:
  struct Rung {
    Setting setting;
    double bound = 0;
  };

  void take(const ServerReading& change, const Glance& from, const Glance& to);
  void compare(LoadComparison::Interval interval, double now_s);
  void steer(const ServerReading& change, double seconds, double now_s);
  void apply(double most_bound, double now_s);
  void lose_sight(const std::string& why, double now_s);
  void say_once(const std::string& text);

  std::optional<double> max_slowdown_;
  std::vector<LatencyBudget> budgets_;
  std::vector<Rung> ladder_;  // from the default down
  Instruments& gpus_;
  Delays delays_;
  PageReader read_;

  std::optional<std::pair<ServerReading, Glance>> last_;
  double next_read_s_ = 0;
  bool has_lost_sight_ = false;
  std::set<std::string> said_;

  std::size_t rung_ = 0;
  double steered_bound_ = 0, last_bound_ = 0, at_default_since_s_ = -INFINITY;
  double last_fullness_ = 0, cliff_bound_ = INFINITY;
  double last_waiting_ = 0, queue_until_s_ = 0;

  LoadComparison comparison_;
  // These count only the time in which the server had work.
  double busy_s_ = 0, next_look_s_ = 0, looked_s_ = 0, look_share_ = 0;
  double request_s_ = 0;  // how long a request stays, of late
};

}  // namespace wattune
