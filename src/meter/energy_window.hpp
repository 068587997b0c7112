#pragma once

#include <optional>
#include <string>

#include "base/measurement.hpp"
#include "meter/counter_edge.hpp"
#include "meter/integrated_energy.hpp"
#include "meter/power_check.hpp"

namespace wattune {

// What has been learned about one GPU's sensors, across spans.
struct SensorHistory {
  enum class Counter { unchecked, agrees, disagrees };

  CounterPeriod period;
  PowerCheck power;
  // A verdict lasts, since switching between two sensors that differ by a steady gain would look like noise.
  Counter counter = Counter::unchecked;
};

// One GPU's energy over one span, from polls in time order, in constant memory. The polls begin before the span.
class EnergyWindow {
 public:
  // A span that starts at rest comes with the counter's edge from just before it. One amid work finds its own.
  EnergyWindow(const Sensors& sensors, SensorHistory& history, double start_s, std::optional<CounterEdge> start_edge);

  void add(const PowerPoll& poll, std::optional<double> impossible_w = std::nullopt);
  void close(double end_s);

  // From when on it needs the counter or the instant power read. Infinite for never.
  double counter_due_s() const;
  double instant_due_s() const;

  // True once the sensors have shown all of the span that is needed.
  bool settled() const { return settled_; }
  bool lost() const { return lost_; }
  const Edges& edges() const { return edges_; }

  // Sets the energy fields, and the note where there is doubt.
  void fill(GpuReading& reading);

 private:
  bool has_settled(double now_s) const;
  std::optional<Energy> counted() const;
  std::optional<Energy> counted_from_inside() const;
  bool disagree(const Energy& counter, const Energy& integral) const;
  std::string why_unknown() const;

  Sensors sensors_;
  SensorHistory* history_;
  Edges edges_;
  std::optional<CounterEdge> start_edge_, end_edge_;
  IntegratedEnergy integral_;
  std::optional<double> impossible_w_, frozen_w_;
  bool settled_ = false, lost_ = false, has_answered_ = false;
};

}  // namespace wattune
