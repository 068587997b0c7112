#include "device/nvidia/gpm.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace wattune::nvidia {
namespace {

// The driver refreshes its totals only this often.
constexpr double kShortestGpmSpanS = 0.1;

constexpr auto kGpmCounters = std::to_array<std::pair<unsigned, const char*>>({{nvml::kGpmSm, "sm_active"},
                                                                               {nvml::kGpmOccupancy, "sm_occupancy"},
                                                                               {nvml::kGpmTensor, "tensor_active"},
                                                                               {nvml::kGpmDram, "dram_active"},
                                                                               {nvml::kGpmFp64, "fp64_active"},
                                                                               {nvml::kGpmFp32, "fp32_active"},
                                                                               {nvml::kGpmFp16, "fp16_active"}});

// The driver's totals at this moment. Null if it gives none.
std::shared_ptr<void> take_sample(nvml::Device device) {
  void* buffer = nullptr;
  if (nvml::gpm_allocate(&buffer) != nvml::kSuccess) return nullptr;
  std::shared_ptr<void> sample(buffer, [](void* allocated) { nvml::gpm_free(allocated); });
  return nvml::gpm_sample(device, buffer) == nvml::kSuccess ? sample : nullptr;
}

class GpmActivity : public UnitActivity {
 public:
  explicit GpmActivity(nvml::Device device) : device_(device), start_(take_sample(device)) {}

  Counters so_far() const override {
    const auto end = start_ && monotonic_s() > start_s_ + kShortestGpmSpanS ? take_sample(device_) : nullptr;
    if (!end) return {};
    nvml::GpmRequest request{.count = kGpmCounters.size(), .earlier = start_.get(), .later = end.get()};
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

 private:
  nvml::Device device_;
  std::shared_ptr<void> start_;
  double start_s_ = monotonic_s();
};

}  // namespace

std::unique_ptr<UnitActivity> watch_with_gpm(nvml::Device device) {
  nvml::GpmSupport support;
  if (nvml::gpm_support(device, &support) != nvml::kSuccess || support.is_supported == 0) return nullptr;
  return std::make_unique<GpmActivity>(device);
}

}  // namespace wattune::nvidia
