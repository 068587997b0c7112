#pragma once

#include <deque>

#include "live/glance.hpp"

namespace wattune {

// Where a server's clock has lately been while it worked. A latency is reported after the work that it stands for.
class ClockHistory {
 public:
  struct Moment {
    double end_s = 0, seconds = 0;
    double working = 0;        // a share of the time
    Rung rung = kDefaultRung;  // of the GPUs for which the page speaks
    // A GPU for which it does not speak yet is being challenged.
    std::optional<std::size_t> dipped_gpu;
    Rung dip_rung = kDefaultRung;
    bool is_doubtful = false;
  };

  // The working time within some span.
  struct Span {
    Stays stays;
    std::optional<std::size_t> dipped_gpu;
    Rung dip_rung = kDefaultRung;
    double dip_s = 0;
    bool is_doubtful = false;

    double seconds() const { return seconds_in(stays); }
    Rung lowest() const;
  };

  void add(const Moment& moment);

  // With `lag_s`, each moment counts as much as a sensor that averages over that long has shown of it in the span.
  // If the GPUs were not seen to work, the work was brief, and the clock of the last moment stands for it.
  Span between(double from_s, double to_s, double lag_s = 0) const;
  // The start of the first moment since then in which the GPUs worked, or else the latest.
  double first_work_after(double from_s) const;

 private:
  std::deque<Moment> moments_;
};

}  // namespace wattune
