#include "live/witness/activity_signal.hpp"

#include <cmath>

namespace wattune {
namespace {

constexpr const char* kDramActivity = "dram_active";
constexpr const char* kMemoryUtilization = "mem_util_pct";
constexpr const char* kGpuUtilization = "gpu_util_pct";

// These follow Ali et al.'s recordings of an A100. Above 0.02, DRAM activity stays within 1.5% of the speed. The
// memory's utilisation comes in whole per cent and is useless below about 15. It hides between a tenth and a half of
// the clock's fall, and the less the higher it is.
constexpr double kLeastDramActivity = 0.02, kLeastUtilizationPercent = 15;
constexpr WorkSignal kDramTrust{.hidden_share = 0.14, .most_hidden = 0.01};
// Traffic that is not the job's own work makes it wander by about this much.
constexpr double kDramWander = 0.0006;
constexpr double kUtilizationGain = 1.1, kHiddenAtNone = 0.45, kHiddenAtFull = 0.17, kRoundingPercent = 0.3;
constexpr double kFullyBusyPercent = 85;

double counter_in(const GpuReading& gpu, std::string_view name, double if_missing = 0) {
  const auto found = gpu.counters.find(name);
  return found == gpu.counters.end() ? if_missing : found->second;
}

}  // namespace

ActivitySignal::ActivitySignal(const Measurement& span) {
  std::vector<GpuReading> busy = span.gpus;
  std::erase_if(busy, [](const GpuReading& gpu) { return gpu.busy_fraction.value_or(1) <= 0; });
  if (busy.empty()) return;
  const auto least = [&](std::string_view name, double if_missing) {
    double value = INFINITY;
    for (const GpuReading& gpu : busy) value = std::min(value, counter_in(gpu, name, if_missing));
    return value;
  };
  if (least(kDramActivity, 0) >= kLeastDramActivity) {
    counter_ = kDramActivity;
    trust_ = kDramTrust;
    trust_.resolution = kDramWander / least(kDramActivity, 0);
  } else if (const double percent = least(kMemoryUtilization, 0); percent >= kLeastUtilizationPercent) {
    counter_ = kMemoryUtilization;
    trust_ = {.gain = kUtilizationGain,
              .hidden_share = std::lerp(kHiddenAtNone, kHiddenAtFull, percent / 100),
              .resolution = kRoundingPercent / percent};
  }
  is_per_busy_time_ = exists() && least(kGpuUtilization, 100) < kFullyBusyPercent;
  for (const GpuReading& gpu : busy) first_traffic_[gpu.uuid] = traffic_of(gpu);
}

bool ActivitySignal::lags() const { return counter_ == kMemoryUtilization || is_per_busy_time_; }

std::string ActivitySignal::text() const {
  return !exists() ? "" : counter_ == kMemoryUtilization ? "memory utilisation" : "DRAM activity";
}

// Work that has stopped moving bytes has to come out as far off, and not as infinite.
double ActivitySignal::traffic_of(const GpuReading& gpu) const {
  return std::max(1e-4, counter_in(gpu, counter_)) /
         (is_per_busy_time_ ? std::max(1.0, counter_in(gpu, kGpuUtilization)) : 1);
}

double ActivitySignal::rate_in(const Measurement& span) const {
  double rate = INFINITY;
  for (const GpuReading& gpu : span.gpus) {
    if (exists() && first_traffic_.contains(gpu.uuid))
      rate = std::min(rate, traffic_of(gpu) / first_traffic_.at(gpu.uuid));
  }
  return std::isfinite(rate) ? rate : 1;
}

}  // namespace wattune
