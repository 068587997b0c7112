#pragma once

#include <map>
#include <random>

#include "base/recording.hpp"

namespace wattune {

// What one kind of work does at each core clock.
class WorkCurve {
 public:
  struct Point {
    double time = 1;  // against that at the top clock
    double power_w = 0, busy = 1, memory = 0, dram = 0;
  };

  explicit WorkCurve(const Recording& recording);
  // "stencil", "gemm" or "training".
  static WorkCurve simulated(std::string_view name);
  // Work that is bound by anything from the cores to the memory.
  static WorkCurve drawn(std::mt19937_64& random);

  // The same work on a card with this top clock, and this many times the power.
  WorkCurve scaled(double top_mhz, double power_factor) const;
  // The same work, with memory traffic that does not follow its speed.
  WorkCurve with_flat_traffic() const;

  // Below the recording, time grows as the clock falls.
  Point at(double mhz) const;
  const std::map<double, Point>& points() const { return points_; }
  double top_mhz() const { return points_.rbegin()->first; }

 private:
  WorkCurve() = default;

  std::map<double, Point> points_;
};

}  // namespace wattune
