#pragma once

#include <optional>
#include <vector>

#include "base/measurement.hpp"

namespace wattune {

// Watches the runs at the default for signs that the job does not do the same work each time.
class DefaultWatch {
 public:
  enum class Finding {
    steady,
    doubtful,           // leave this run out, and run the default again
    first_was_outlier,  // keep this run, and drop the only earlier one
  };

  void see_cold(const Measurement& run);

  // Throws when the work has changed. The run has a time.
  Finding see_warm(const Measurement& run);

 private:
  void compare_work_with_cold(const Measurement& run) const;
  double sharp_shift() const;

  std::optional<double> cold_time_s_, cold_busy_s_;
  std::vector<double> log_times_;
  std::optional<double> doubtful_shift_;
};

}  // namespace wattune
