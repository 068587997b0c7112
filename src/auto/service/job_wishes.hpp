// What a job asks of the service through its variables.
#pragma once

#include "auto/watch_options.hpp"

namespace wattune {

struct JobWishes {
  static constexpr std::size_t kMostTargets = 8;

  std::optional<bool> wants_tuning;
  bool has_limit = false;
  std::optional<double> max_slowdown;
  std::vector<LatencyTarget> targets;

  bool asks_for_tuning() const { return wants_tuning.value_or(has_limit || !targets.empty()); }
  // The service's options, as they hold for this job.
  WatchOptions applied_to(WatchOptions options) const;
};

// Of a process that computes for this job. Throws bad_input for a value that cannot be read.
JobWishes wishes_of(pid_t pid, const Job& job);

}  // namespace wattune
