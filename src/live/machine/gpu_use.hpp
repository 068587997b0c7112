#pragma once

#include "live/budget/ration.hpp"
#include "meter/meter.hpp"
#include "os/job.hpp"

namespace wattune {

// What is going on on one GPU.
struct GpuUse {
  Gpu gpu;
  GpuGlance glance;
  double worked_s = 0;     // since it was taken up by its present users, or had a long rest if they cannot be seen
  bool has_rested = true;  // for long, and still does
  // Who has it open, as of the last time that it worked. `lists` goes up whenever that changes.
  std::vector<GpuProcess> processes;
  std::size_t lists = 0;
  std::optional<Ration> ration;  // under a power budget

  // Opening a context, as frameworks do on the first GPU, is over sooner.
  bool is_in_use() const { return worked_s >= 0.6 && !has_rested; }
};

// Follows the use of all of a meter's GPUs. Lists of processes are slow to get, so it asks only about GPUs that work,
// and ever less often.
class GpuUseWatch {
 public:
  explicit GpuUseWatch(const Meter& meter);

  const std::vector<GpuUse>& look(double now_s);

 private:
  struct Times {
    double worked_at_s = 0, next_list_s = 0;
  };

  const Meter& meter_;
  std::vector<GpuUse> uses_;
  std::vector<Times> times_;
  std::optional<double> last_s_;
};

}  // namespace wattune
