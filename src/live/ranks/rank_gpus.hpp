#pragma once

#include "live/gpu_clocks.hpp"
#include "live/loop_controller.hpp"

namespace wattune {

// The GPUs that one rank looks after, real or simulated. That is all of its machine's, or none. It never waits for a
// sensor.
class RankGpus {
 public:
  // What has to be known to plan a window for them.
  struct Traits {
    double lead_in_s = 0, shortest_span_s = 0;
    std::string kind;  // equal where GPUs can take the same settings; empty until they are ready
  };

  virtual ~RankGpus() = default;

  // Whether this rank has GPUs to look after. It is first asked once the job computes, and may later turn false.
  virtual bool is_holder() = 0;
  virtual Traits traits() = 0;

  virtual void open_span() = 0;
  virtual void close_span() = 0;
  virtual std::optional<Measurement> take_span() = 0;
  virtual double drawn_j() const = 0;

  // Takes the GPUs that were the job's in this span, and looks for their locks. It is called until they have a kind.
  virtual void prepare(Measurement& as_found) = 0;
  virtual void apply(const GpuClocks& clocks, const Setting& setting, const Setting& as_found) = 0;
  // For the rank that leads. `as_found` stands for the whole job.
  virtual LoopController begin_tuning(const Measurement& as_found, double worked_s) = 0;
};

}  // namespace wattune
