#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "base/power_recording.hpp"
#include "device/device.hpp"
#include "meter/power_check.hpp"

namespace wattune {

// Polls GPUs' power quickly on a thread of its own, and keeps every reading.
class PowerRecorder {
 public:
  explicit PowerRecorder(std::vector<Gpu> gpus);

  // Forgets what was read since that time.
  void drop_since(double t_s);

  // One list for each GPU. Throws if a GPU was lost.
  std::vector<std::vector<PowerSample>> finish();

 private:
  void poll_until(const std::stop_token& stop);

  std::vector<Gpu> gpus_;
  std::vector<PowerCheck> checks_;
  std::mutex mutex_;
  std::vector<std::vector<PowerSample>> samples_;
  double dropped_until_s_ = 0;  // a poll that was under way by then is dropped too
  const Gpu* lost_ = nullptr;
  std::jthread poller_;
};

}  // namespace wattune
