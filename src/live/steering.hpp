#pragma once

#include "live/gpu_sense.hpp"
#include "live/live_tuner.hpp"

namespace wattune {

// A live tuner on GPUs of this machine, real or simulated. It turns their readings into the tuner's glances.
class Steering {
 public:
  // What is known besides the readings.
  struct Circumstances {
    Freedom freedom = Freedom::full;
    bool is_shared = false;  // someone else computes on the GPUs too
    bool goes_by_reached_clock = false;
    std::optional<PageNews> page;
  };

  Steering(Card card, const Goal& goal, double start_s, const LiveTuner::PolicyMaker& make_policy = {});

  // True if the tuner's rungs are to be put in force.
  bool tick(double now_s, std::span<const GpuSignals> gpus, std::vector<Mark> marks, Circumstances around);

  LiveTuner& tuner() { return tuner_; }
  const LiveTuner& tuner() const { return tuner_; }

 private:
  LiveTuner tuner_;
  std::vector<GpuSense> senses_;
  Glance glance_;
};

// After a gap of this length between two ticks we were stopped, and nothing is known of what the job did.
inline constexpr double kLongestTickS = 3;

}  // namespace wattune
