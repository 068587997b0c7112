#pragma once

#include "auto/server/page_poller.hpp"
#include "auto/watch_options.hpp"
#include "live/machine/job_watch.hpp"

namespace wattune {

// Notices that a job is a server, brings its pages to its watch, and tells the user what is going on. A server with no
// page and no targets is tuned like any other job.
class ServerWatch {
 public:
  explicit ServerWatch(const WatchOptions& options) : options_(options) {}

  // It comes before each of the watch's ticks.
  void attend(double now_s, JobWatch& watch, JobWatch::News& news);
  bool is_a_server() const { return program_ != nullptr || has_page_; }

 private:
  void recognise(const JobWatch& watch);
  ServerGoal goal_for(bool is_named) const;
  void take(PagePoller::Answer answer, JobWatch& watch);
  void say_why_at_default(double now_s, const LiveTuner& tuner);

  const WatchOptions& options_;
  GpuProcesses processes_;
  const ServerProgram* program_ = nullptr;
  pid_t program_pid_ = 0;
  std::optional<PagePoller> poller_;
  std::optional<PageNews> waiting_page_;
  bool has_page_ = false, has_refused_ = false;
  double waited_s_ = 0;  // in working time, for a first answer

  std::string why_at_default_;
  double at_default_since_s_ = 0, window_end_s_ = 0;
  std::set<std::string> said_edges_;
  std::map<std::string, double> said_at_s_;
};

}  // namespace wattune
