#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "base/clock.hpp"
#include "base/power_recording.hpp"
#include "device/device.hpp"
#include "meter/power_check.hpp"

namespace wattune {

// Keeps every reading of some GPUs' power.
class PowerRecorder {
 public:
  static constexpr double kIntervalS = 0.002;

  PowerRecorder(std::vector<Gpu> gpus, Clock& clock);

  const std::vector<Gpu>& gpus() const { return gpus_; }
  Clock& clock() const { return clock_; }

  // Reads each GPU once.
  void poll();
  // Does that at every interval, on a thread of its own, until `finish`.
  void poll_in_background();

  // Forgets what was read since that time.
  void drop_since(double t_s);

  // One list for each GPU. Throws if a GPU was lost.
  std::vector<std::vector<PowerSample>> finish();

 private:
  std::vector<Gpu> gpus_;
  Clock& clock_;
  std::vector<PowerCheck> checks_;
  std::mutex mutex_;
  std::vector<std::vector<PowerSample>> samples_;
  double dropped_until_s_ = 0;  // a poll that was under way by then is dropped too
  const Gpu* lost_ = nullptr;
  std::jthread poller_;
};

}  // namespace wattune
