#pragma once

#include "base/watch_record.hpp"

namespace wattune {

// Clock, power and speed over a run of any length, in a bounded number of points.
class Timeline {
 public:
  static constexpr std::size_t kMostPoints = 600;

  // The point holds for the last `seconds` before it.
  void add(const TimelinePoint& point, double seconds);
  std::vector<TimelinePoint> points() const;

 private:
  struct Mean {
    double sum = 0, weight = 0;

    void add(const Mean& other) { sum += other.sum, weight += other.weight; }
    std::optional<double> value() const { return weight > 0 ? std::optional(sum / weight) : std::nullopt; }
  };
  struct Bin {
    double end_s = 0;
    Mean core_mhz, power_w, speed;

    void add(const Bin& later);
  };

  std::vector<Bin> bins_;
  double bin_s_ = 1;
};

}  // namespace wattune
