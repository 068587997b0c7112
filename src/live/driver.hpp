// What `auto` needs of whatever tunes a running job or server, and what that needs of the GPUs.
#pragma once

#include "base/watch_record.hpp"
#include "tune/window.hpp"

namespace wattune {

// One job's GPUs, real or simulated. It measures one span at a time, and never waits.
class Instruments {
 public:
  virtual ~Instruments() = default;

  virtual void set(const Setting& setting) = 0;

  // Sees each window before the controller does.
  virtual void see(Window& /*window*/) {}

  // Drops any span that has not been taken.
  virtual void open_span() = 0;
  virtual void close_span() = 0;
  // Nothing until the sensors have shown all of it.
  virtual std::optional<Measurement> take_span() = 0;
};

// How long those GPUs take to respond.
struct Delays {
  double clock_s = 0;        // until a new clock is in force
  double power_s = 0;        // until the power reading has forgotten what went before
  double utilization_s = 0;  // and the utilisation
  double shortest_span_s = 0;
  double drawn_s = 0;  // until a glance's energy has forgotten it
};

// The job's GPUs at one moment.
struct Glance {
  double t_s = 0;
  bool is_working = false;
  double drawn_j = 0;  // since any fixed moment
  std::optional<double> core_mhz;
};

struct DriverStatus {
  WatchPhase phase = WatchPhase::baseline;
  ProgressSource progress = ProgressSource::none;
  std::string progress_detail;  // such as the counter that is followed
  std::optional<double> speed;  // of the latest work, against the default's

  // Against the default, for all the time so far. A job gives the time that it lost, and a server its slowdown.
  std::optional<Estimate> saved_j, extra_s, slowdown;
  std::vector<LatencyResult> latencies;
};

class WatchDriver {
 public:
  // It is to be called about this often.
  static constexpr double kTickS = 0.05;

  virtual ~WatchDriver() = default;

  virtual void tick(const Glance& glance) = 0;
  virtual DriverStatus status() const = 0;
};

}  // namespace wattune
