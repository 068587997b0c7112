#pragma once

#include <map>

#include "device/device.hpp"
#include "meter/activity.hpp"
#include "meter/energy_window.hpp"

namespace wattune {

using SpanId = std::size_t;

// What lies next to a span: the GPU at rest, or more work.
enum class Around { rest, more_work };

// What one GPU's latest readings show.
struct GpuGlance {
  GpuState state;
  std::optional<double> power_w;
  // The sum of its power readings since the meter was made. No edges are corrected.
  double drawn_j = 0, drawn_s = 0;
};

// Measures any number of spans on one GPU. It decides what to read and when, but has no thread and reads no clock, so
// a test can run it in simulated time.
class GpuMeter {
 public:
  explicit GpuMeter(const Gpu& gpu);
  GpuMeter(const GpuMeter&) = delete;
  GpuMeter& operator=(const GpuMeter&) = delete;

  struct Wanted {
    Reads reads;
    bool state = false;
  };
  Wanted wanted(double now_s) const;
  void add(PowerPoll poll, const std::optional<GpuState>& state);

  // When to poll next. Away from a span's edges it keeps at least this pause, to save the CPU.
  double next_poll_s(double least_pause_s) const;

  // Comes before a span that starts at rest, which should open as soon as it is prepared.
  void prepare(double now_s);
  bool is_prepared() const;

  void open(SpanId id, double start_s, Around around);
  void close(SpanId id, double end_s);
  bool has_settled(SpanId id) const { return spans_.at(id).energy.settled(); }
  GpuReading take(SpanId id);
  void discard(SpanId id) { spans_.erase(id); }

  bool lost() const { return lost_; }

  // The state is kept up to date only while a span is open.
  const GpuGlance& glance() const { return glance_; }
  // A state that was read between two polls is for the glance alone, since the spans count theirs at an even pace.
  void show(GpuState state) { glance_.state = std::move(state); }
  // The power since the last call, roughly: no edges are corrected.
  double take_mean_power_w();

  // After this long, the readings in use no longer show what went before.
  double memory_s() const;

 private:
  struct Span {
    EnergyWindow energy;
    Activity activity;
  };

  double counter_due_s() const;
  double instant_due_s() const;

  Gpu gpu_;
  SensorHistory history_;
  std::map<SpanId, Span> spans_;
  std::optional<CounterEdge> preparation_;
  std::optional<PowerPoll> last_poll_, last_instant_;
  double next_state_s_ = 0;
  GpuGlance glance_;
  double taken_j_ = 0, taken_s_ = 0;
  bool lost_ = false;
};

}  // namespace wattune
