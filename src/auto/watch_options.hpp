#pragma once

#include "base/watch_record.hpp"
#include "control/hold.hpp"
#include "live/server/latency_target.hpp"
#include "live/witness/progress_line.hpp"
#include "net/http.hpp"

namespace wattune {

// Which of the jobs that it finds the service tunes. It measures all of them.
enum class TunedJobs { all, asking, none };
inline constexpr Names<TunedJobs, 3> kTunedJobsNames{"a choice of jobs", {"all", "asking", "none"}};

// What the user has asked of `auto`.
struct WatchOptions {
  Goal goal;
  HoldOptions hold;
  Tariff tariff;
  NumberFinder finder;  // for the counters; empty to try every number
  std::string progress_file;
  std::vector<Address> metrics;
  std::vector<LatencyTarget> targets;
  bool has_own_limit = false;    // the user has named the limit, so it holds beside the targets
  bool has_own_targets = false;  // they are the job's, and not the service's
  TunedJobs tuned_jobs = TunedJobs::all;
  // The job was found among whatever runs on the GPUs, of which there may be just one.
  bool is_one_of_many = false, has_one_gpu = false;
  std::function<void(const std::string& line)> trace;
};

}  // namespace wattune
