#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "live/machine/gpu_use.hpp"

namespace wattune {

// Shows what goes on on a meter's GPUs many times a second, from a thread of its own, for as long as it lives. So
// nothing that the job waits for can hold a GPU at a trial.
class Ticker {
 public:
  // It gives the GPUs that are to be watched closely. The next tick then comes sooner, and with their newest state.
  using Tick = std::function<std::vector<Gpu>(const std::vector<GpuUse>&)>;

  // The share of a core that a meter is to be given for this.
  static constexpr double kMeterCpuShare = 0.002;

  // If a tick throws, `on_trouble` is told why, and the ticks go on.
  Ticker(Meter& meter, Tick tick, std::function<void(const std::string&)> on_trouble);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace wattune
