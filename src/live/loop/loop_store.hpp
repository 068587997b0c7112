#pragma once

#include "live/loop/loop.hpp"

namespace wattune {

// Keeps a loop's results in the store. Trouble there is only a warning.
class LoopStore {
 public:
  explicit LoopStore(const LoopJob& job) : key_(job.key), goal_(job.goal), visible_(job.visible.gpus) {}

  // Stores a new best setting. Until the loop has ended, it does so only now and then.
  void keep(const LoopProgress& progress, const std::vector<Gpu>& tuned, bool has_ended);
  // Also shows the record as a summary.
  void conclude(const WatchRecord& record, const std::vector<Lesson>& lessons = {}) const;
  std::vector<Lesson> lessons() const;

 private:
  JobKey key_;
  Goal goal_;
  std::vector<Gpu> visible_;
  Setting stored_;
  double next_s_ = 0;
};

}  // namespace wattune
