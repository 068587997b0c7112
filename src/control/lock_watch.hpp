#pragma once

#include <deque>
#include <optional>

#include "control/clock_sample.hpp"

namespace wattune {

// Notices that someone else has replaced our own lock, from the clock under load. A slow card may still be going
// through our own earlier locks, so nothing is judged until only the latest can be in force.
class LockWatch {
 public:
  enum class Finding { ours, raised, lowered };

  // Call it after each change. Nothing stands for any state but a lock of ours.
  void was_set(std::optional<unsigned> ceiling_mhz, double t_s);
  Finding see(const ClockSample& sample);

  bool is_on() const { return written_.back().ceiling_mhz.has_value(); }
  bool is_settled() const { return written_.size() == 1; }

 private:
  struct Written {
    std::optional<unsigned> ceiling_mhz;
    double t_s = 0;
  };

  void forget_replaced(double now_s);

  std::deque<Written> written_{Written{}};  // all that may be in force or on its way, the oldest first
  bool was_reached_ = false;                // until then, another clock says only that the card does not follow
  std::optional<double> above_since_s_, below_since_s_;
};

}  // namespace wattune
