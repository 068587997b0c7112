// A silent job's pace, from what its GPUs show. The same work moves the same bytes, so memory traffic follows speed.
#pragma once

#include <map>
#include <string>

#include "base/measurement.hpp"
#include "tune/work_signal.hpp"

namespace wattune {

class ActivitySignal {
 public:
  // No signal at all.
  ActivitySignal() = default;
  // The sharpest one that this span, taken at the default, shows enough of on every busy GPU.
  explicit ActivitySignal(const Measurement& span);

  bool exists() const { return !counter_.empty(); }
  bool lags() const;
  std::string text() const;
  const WorkSignal& trust() const { return trust_; }

  // Work for each second, against that of the first span. It is that of the GPU that has slowed most, since a job's
  // GPUs need not be in step.
  double rate_in(const Measurement& span) const;

 private:
  double traffic_of(const GpuReading& gpu) const;

  std::string counter_;
  // A GPU with time to spare, as a server's has, moves the same bytes at any clock. Only its busy time shows the
  // slowdown.
  bool is_per_busy_time_ = false;
  std::map<std::string, double> first_traffic_;  // by UUID
  WorkSignal trust_ = WorkSignal::blind();
};

}  // namespace wattune
