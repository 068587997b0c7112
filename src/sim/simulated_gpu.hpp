// A GPU with a job on it, in simulated time. The demo, the tests and the benchmark run the real driver on it.
#pragma once

#include <random>

#include "base/recording.hpp"
#include "live/driver.hpp"

namespace wattune {

// What one kind of work does at each core clock.
class WorkCurve {
 public:
  struct Point {
    double time = 1;  // against that at the top clock
    double power_w = 0, memory_percent = 0, dram_activity = 0;
  };

  explicit WorkCurve(const Recording& recording);
  // "stencil", "gemm" or "training".
  static WorkCurve simulated(std::string_view name);

  const std::map<double, Point>& points() const { return points_; }
  const Point& at(double mhz) const { return points_.at(mhz); }
  double top_mhz() const { return points_.rbegin()->first; }
  // The default comes first.
  std::vector<Setting> settings() const;
  double saving_at(double mhz) const;
  // At the best single clock within the limit.
  double possible_saving(double limit) const;

 private:
  std::map<double, Point> points_;
};

// A card that takes 50 ms to reach a new clock, and whose sensors are a little noisy.
class SimulatedGpu : public Instruments {
 public:
  static constexpr Delays kDelays{.clock_s = 0.06, .power_s = 0.125, .utilization_s = 1, .shortest_span_s = 0.6};
  static constexpr double kIdleW = 60;

  SimulatedGpu(double top_mhz, bool has_dram_activity, std::uint64_t seed)
      : has_dram_activity_(has_dram_activity), mhz_(top_mhz), earlier_mhz_(top_mhz), random_(seed) {}

  void set(const Setting& setting) override;
  void open_span() override;
  void close_span() override;
  std::optional<Measurement> take_span() override;

  double mhz() const { return now_.t_s < set_at_s_ + 0.05 ? earlier_mhz_ : mhz_; }
  void work(double seconds, const WorkCurve::Point& point);
  void rest(double seconds);
  Glance glance() const { return {now_.t_s, now_.t_s < worked_until_s_ + 0.15, now_.joules, mhz()}; }

  double gaussian();

 private:
  struct Sums {
    double t_s = 0, joules = 0, memory = 0, dram = 0;
  };

  bool has_dram_activity_;
  double mhz_, earlier_mhz_, set_at_s_ = -1, worked_until_s_ = -1;
  Sums now_, opened_, closed_;
  std::mt19937_64 random_;
};

// Sees each tick of a simulation.
using TickSink = std::function<void(const SimulatedGpu&, const WatchDriver&)>;

}  // namespace wattune
