// Under `wattune auto`, a Tuner leaves the GPUs to it and hands it the loop's steps through a pipe.
#pragma once

#include <map>

#include "live/loop/loop.hpp"
#include "os/descriptor.hpp"

namespace wattune {

inline constexpr const char* kStepsVariable = "WATTUNE_STEPS";

// One message. It is small enough to pass through a pipe whole, however many loops write to it.
struct HandedSteps {
  double loop = 0;           // the same in all of one loop's messages
  double t_s = 0, work = 0;  // the work is that of all its steps so far
  double max_slowdown = 0;   // infinite for no limit
};

// The end that `auto` holds.
class StepsInbox {
 public:
  StepsInbox();

  // The value of `kStepsVariable` for the job.
  std::string address() const;
  // It never waits.
  std::vector<HandedSteps> take();

 private:
  Pipe pipe_;
};

// Null unless this process runs under `auto`. Of a job's ranks, which all make the same steps, only one speaks.
std::unique_ptr<Loop> loop_under_auto(const Goal& goal, bool speaks);

}  // namespace wattune
