#pragma once

#include <list>

#include "auto/watched_job.hpp"

namespace wattune {

// For the service: notices the jobs that begin and end on its GPUs, and what each of them asks for.
class JobFinder {
 public:
  using Jobs = std::list<WatchedJob>;

  JobFinder(const WatchOptions& options, Meter& meter) : options_(options), meter_(meter) {}

  // Adds the new jobs to the list, and gives those that have ended in their place.
  Jobs look(const std::vector<GpuUse>& uses, double now_s, Jobs& jobs);

 private:
  // What is known of a job beyond its watch.
  struct Known {
    std::set<pid_t> processes;
    double next_wishes_s = 0;
  };

  static bool has_ended(const WatchedJob& watched, const std::vector<GpuUse>& uses);
  void find_job_on(const GpuUse& use, double now_s, Jobs& jobs);
  void begin(pid_t worker, const Gpu& gpu, Jobs& jobs);
  void follow(WatchedJob& watched, double now_s, Jobs& jobs);
  void leave_untuned_unless_asked(WatchedJob& watched, bool asks) const;

  const WatchOptions& options_;
  Meter& meter_;
  std::map<std::string, double> unseen_since_s_;  // by UUID
  std::map<const WatchedJob*, Known> known_;
};

}  // namespace wattune
