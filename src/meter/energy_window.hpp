#pragma once

#include <optional>
#include <string>

#include "base/measurement.hpp"
#include "device/gpu.hpp"

namespace wattune {

struct Energy {
  double joules;
  double error_j;
};

// The span being measured, and the power drawn just outside it.
struct Edges {
  double start_s = 0;
  double end_s = 0;
  std::optional<double> before_w;
  std::optional<double> after_w;
  bool amid_work = false;  // so the power next to the span may be anything between that and its own
};

// Energy from a counter that moves only now and then. It takes the updates on either side of the span, and
// subtracts what was drawn between each of them and the span.
class CounterEnergy {
 public:
  void add(const PowerPoll& poll, const Edges& edges);
  bool has_update_after_end() const { return after_.has_value(); }
  // False once the counter has stood still or gone backwards.
  bool is_sound() const { return before_ && after_ && !went_backwards_; }
  Energy result(const Edges& edges) const;

 private:
  struct Update {
    double t_s;
    double doubt_s;  // it happened at most this far from t_s
    double joules;
  };

  std::optional<PowerPoll> last_;
  std::optional<Update> before_;
  std::optional<Update> after_;
  bool went_backwards_ = false;
};

// Energy from power readings, which show the span late and blurred. It integrates them until they have shown all
// of it, and subtracts what they showed of the time outside.
class IntegratedEnergy {
 public:
  explicit IntegratedEnergy(SensorTiming timing) : timing_(timing) {}
  void add(const PowerPoll& poll, const Edges& edges);
  std::optional<Energy> result(const Edges& edges) const;

 private:
  SensorTiming timing_;
  std::optional<PowerPoll> last_;
  double joules_ = 0;
  double doubt_sum_j_ = 0;
  double doubt_squares_ = 0;
};

// One GPU's energy over one span, from polls in time order, in constant memory. The polls begin before the span.
class EnergyWindow {
 public:
  EnergyWindow(const Sensors& sensors, double start_s, bool amid_work = false);

  void add(const PowerPoll& poll);
  void close(double end_s) { edges_.end_s = end_s; }

  // True once the sensor has shown all of the span.
  bool settled() const;
  bool lost() const { return lost_; }

  // Sets the energy fields, and the note where there is doubt.
  void fill(GpuReading& reading) const;

 private:
  Sensors sensors_;
  Edges edges_;
  CounterEnergy counter_;
  IntegratedEnergy integral_;
  double now_s_ = 0;
  bool lost_ = false;
};

}  // namespace wattune
