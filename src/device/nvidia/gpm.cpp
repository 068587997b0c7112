#include "device/nvidia/gpm.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "device/nvidia/nvml.hpp"

namespace wattune {
namespace {

constexpr auto kGpmCounters = std::to_array<std::pair<unsigned, const char*>>({{nvml::kGpmSm, "sm_active"},
                                                                               {nvml::kGpmOccupancy, "sm_occupancy"},
                                                                               {nvml::kGpmTensor, "tensor_active"},
                                                                               {nvml::kGpmDram, "dram_active"},
                                                                               {nvml::kGpmFp64, "fp64_active"},
                                                                               {nvml::kGpmFp32, "fp32_active"},
                                                                               {nvml::kGpmFp16, "fp16_active"}});

}  // namespace

bool has_gpm(const Gpu& gpu) {
  nvml::GpmSupport support;
  return nvml::gpm_support(gpu.handle(), &support) == nvml::kSuccess && support.is_supported != 0;
}

GpmSample::GpmSample(const Gpu& gpu) {
  void* buffer = nullptr;
  if (nvml::gpm_allocate(&buffer) != nvml::kSuccess) return;
  buffer_.reset(buffer, [](void* allocated) { nvml::gpm_free(allocated); });
  if (nvml::gpm_sample(gpu.handle(), buffer) != nvml::kSuccess) buffer_.reset();
}

Counters GpmSample::activities_since(const GpmSample& earlier) const {
  if (!buffer_ || !earlier.buffer_) return {};
  nvml::GpmRequest request{.count = kGpmCounters.size(), .earlier = earlier.buffer_.get(), .later = buffer_.get()};
  for (std::size_t i = 0; i < kGpmCounters.size(); ++i) request.metrics[i].id = kGpmCounters[i].first;
  if (nvml::gpm_metrics(&request) != nvml::kSuccess) return {};
  Counters activities;
  for (std::size_t i = 0; i < kGpmCounters.size(); ++i) {
    const nvml::GpmMetric& metric = request.metrics[i];
    if (metric.status != nvml::kSuccess || !std::isfinite(metric.percent)) continue;
    activities[kGpmCounters[i].second] = std::clamp(metric.percent / 100, 0.0, 1.0);
  }
  return activities;
}

}  // namespace wattune
