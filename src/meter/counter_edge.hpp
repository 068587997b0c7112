#pragma once

#include <optional>

#include "device/sensors.hpp"

namespace wattune {

// The energy counter's value at one of its updates.
struct CounterMark {
  double t_s = 0;
  double doubt_s = 0;  // the update happened at most this far from t_s
  double joules = 0;
};

// The time between the counter's updates: the vendor's figure until it has been measured.
class CounterPeriod {
 public:
  explicit CounterPeriod(const Sensors& sensors) : sensors_(sensors) {}

  void learn(const CounterMark& one, const CounterMark& next);
  bool is_measured() const { return measured_s_.has_value(); }
  double seconds() const { return measured_s_.value_or(sensors_.counter_period_s); }

 private:
  Sensors sensors_;
  std::optional<double> measured_s_;
};

// Times the counter's updates around one moment, by polling until it moves. On some cards each read costs the counter
// energy, so a span takes the value from its own side of these polls: `later` at its start, and `earlier` at its end.
class CounterEdge {
 public:
  explicit CounterEdge(double not_before_s) : not_before_s_(not_before_s) {}

  double not_before_s() const { return not_before_s_; }
  bool is_done() const { return done_; }
  void add(const PowerPoll& poll, CounterPeriod& period);

  // The value at the first poll, and that at the last. Nothing if the counter never moved.
  std::optional<CounterMark> earlier(const CounterPeriod& period) const;
  std::optional<CounterMark> later() const { return last_change_; }

  // The power at this moment by the counter alone.
  std::optional<double> power_w(const CounterPeriod& period) const;

 private:
  double not_before_s_;
  bool done_ = false;
  std::optional<double> began_s_;
  std::optional<PowerPoll> first_, last_;
  std::optional<CounterMark> first_change_, last_change_;
};

}  // namespace wattune
