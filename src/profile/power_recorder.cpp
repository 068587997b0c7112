#include "profile/power_recorder.hpp"

#include "base/error.hpp"

namespace wattune {

PowerRecorder::PowerRecorder(std::vector<Gpu> gpus, Clock& clock)
    : gpus_(std::move(gpus)), clock_(clock), samples_(gpus_.size()) {
  for (const Gpu& gpu : gpus_) {
    if (!gpu.sensors.has_power) throw device_error("{} has no power sensor", gpu.label());
    checks_.emplace_back(gpu.sensors.timing, gpu.sensors.utilization_lag_s,
                         [device = gpu.device] { return device->power_limit_w(); });
  }
}

void PowerRecorder::poll_in_background() {
  poller_ = std::jthread([this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); clock_.sleep_for_s(kIntervalS)) poll();
  });
}

void PowerRecorder::poll() {
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    // A thread that is held up can give an old reading a late time, so it is the start of a poll that counts.
    const double began_s = clock_.now_s();
    PowerPoll reading = gpus_[i].device->poll({.instant = true});
    checks_[i].screen(reading, std::nullopt);
    const std::lock_guard lock(mutex_);
    if (reading.instant_w && began_s > dropped_until_s_) samples_[i].push_back({reading.t_s, *reading.instant_w});
    if (reading.lost) lost_ = &gpus_[i];
  }
}

void PowerRecorder::drop_since(double t_s) {
  const std::lock_guard lock(mutex_);
  dropped_until_s_ = clock_.now_s();
  for (auto& samples : samples_) {
    while (!samples.empty() && samples.back().t_s > t_s) samples.pop_back();
  }
}

std::vector<std::vector<PowerSample>> PowerRecorder::finish() {
  poller_ = {};
  if (lost_ != nullptr) throw device_error("{} was lost while it was measured; see dmesg", lost_->label());
  return std::move(samples_);
}

}  // namespace wattune
