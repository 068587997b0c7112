#include "profile/power_recorder.hpp"

#include "base/error.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kRecorderIntervalS = 0.002;

}  // namespace

PowerRecorder::PowerRecorder(std::vector<Gpu> gpus) : gpus_(std::move(gpus)), samples_(gpus_.size()) {
  for (const Gpu& gpu : gpus_) {
    if (!gpu.sensors.has_power) throw device_error("{} has no power sensor", gpu.label());
    checks_.emplace_back(gpu.sensors.timing, gpu.sensors.utilization_lag_s,
                         [device = gpu.device] { return device->power_limit_w(); });
  }
  poller_ = std::jthread([this](const std::stop_token& stop) { poll_until(stop); });
}

void PowerRecorder::poll_until(const std::stop_token& stop) {
  for (; !stop.stop_requested(); sleep_for_s(kRecorderIntervalS)) {
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      // A thread that is held up can give an old reading a late time, so it is the start of a poll that counts.
      const double began_s = monotonic_s();
      PowerPoll poll = gpus_[i].device->poll({.instant = true});
      checks_[i].screen(poll, std::nullopt);
      const std::lock_guard lock(mutex_);
      if (poll.instant_w && began_s > dropped_until_s_) samples_[i].push_back({poll.t_s, *poll.instant_w});
      if (poll.lost) lost_ = &gpus_[i];
    }
  }
}

void PowerRecorder::drop_since(double t_s) {
  const std::lock_guard lock(mutex_);
  dropped_until_s_ = monotonic_s();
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
