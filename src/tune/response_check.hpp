#pragma once

#include <optional>
#include <vector>

#include "base/measurement.hpp"

namespace wattune {

// Finds out whether a job's time says anything about its work. A job that runs for a fixed time, or a server, takes as
// long at any clock and only does less, or answers later. Every other job slows down once the clock is low enough.
class ResponseCheck {
 public:
  void see_default(const Measurement& run) { at_default_ = run; }
  // The runs are as the judge sees them. `bound` is the most that the setting could slow a job.
  void see(const Measurement& run, std::optional<double> bound);

  // The bound at which a run is still needed: a moderate one at first, and a deep one if nothing has slowed the job by
  // the end of the search.
  std::optional<double> wanted_bound(bool search_is_ending) const;

  // `noise` is the deviation of the logarithm of a run's time.
  bool time_is_fixed(double noise) const;

 private:
  Measurement at_default_, deepest_;
  double deepest_bound_ = 0;
  bool has_responded_ = false, has_seen_any_ = false;
};

}  // namespace wattune
