#pragma once

#include "live/driver.hpp"

namespace wattune {

// Clock, power and speed over a run of any length, in a bounded number of points.
class Timeline {
 public:
  static constexpr std::size_t kMostPoints = 600;

  // The glance's time counts from the start of the run.
  void add(const Glance& glance, std::optional<double> speed);
  void skip_to(const Glance& glance) { last_ = glance; }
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
  std::optional<Glance> last_;
};

}  // namespace wattune
