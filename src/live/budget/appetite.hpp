#pragma once

#include "live/gpu_sense.hpp"

namespace wattune {

// What a power budget has to know of one GPU that does not change.
struct PowerRange {
  double lowest_w = 0, found_w = 0;
  double lowest_mhz = 0, top_mhz = 0;  // they are the same on a card on which no clock can be set
};

// How many watts one GPU needs for a clock. It goes by that GPU's latest clock and power, so it is right for a hot or
// weak card too, and any error is corrected by the next reading.
class Appetite {
 public:
  explicit Appetite(const PowerRange& range) : range_(range) {}

  // True if the GPU has just begun to work after lending its share.
  bool see(const GpuSignals& signals, const Ration& ration, double now_s, bool may_learn);

  bool lends() const { return lends_; }
  bool is_held_down() const;
  bool is_known() const { return point_.mhz > 0; }
  // These two need it to be known.
  double watts_for(double mhz) const;
  // The clock that it would probably reach with no budget.
  double free_mhz() const;
  const PowerRange& range() const { return range_; }

 private:
  // A mean clock, and the watts that it took.
  struct Point {
    double mhz = 0, watts = 0, seconds = 0;
    bool is_held_down = false;
  };

  void learn(const GpuSignals& signals, bool is_held, double seconds);
  void begin_point(double watts, bool is_held);

  PowerRange range_;
  double now_s_ = 0, worked_at_s_ = -INFINITY, rested_at_s_ = 0, held_at_s_ = -INFINITY;
  double share_w_ = 0, shared_at_s_ = 0, patience_s_ = 0;
  bool lends_ = true;
  Point point_, earlier_;
  double steepness_ = kUsualSteepness;
};

}  // namespace wattune
