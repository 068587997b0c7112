#pragma once

#include <cstdint>
#include <unordered_map>

#include "base/goal.hpp"
#include "base/held_values.hpp"
#include "defaults/gpu_family.hpp"

namespace wattune {

// What each setting of one kernel achieves on one device, as a share of that device's best. A failure is 0.
struct DeviceShares {
  std::string name;
  GpuFamily family;
  std::vector<std::pair<std::uint32_t, double>> shares;  // sorted by the setting's number
  std::uint32_t best = 0;
  double typical = 0;  // what an untried setting is taken to achieve

  std::optional<double> share_of(std::uint32_t setting) const;
};

struct KernelShares {
  std::string kernel;
  std::vector<Setting> settings;  // in the order first seen
  std::vector<DeviceShares> devices;
  std::unordered_map<std::string, std::uint32_t> numbers;  // by `setting_key`
  Origin origin = Origin::measured;                        // the least direct among its runs
};

// Takes measurements one by one, and keeps a few bytes of each.
class ShareCollector {
 public:
  explicit ShareCollector(Objective objective) : goal_{objective} {}

  void add(const Measurement& run);
  // Leaves out devices on which nothing worked.
  std::vector<KernelShares> finish();

 private:
  struct Run {
    std::uint32_t setting;
    Status status;
    double cost;
  };
  struct Device {
    std::string name;
    GpuFamily family;
    Setting knobs;
    double source = 0;
    std::vector<Run> runs;
  };
  struct Kernel {
    std::string name;
    std::vector<Setting> settings;
    std::unordered_map<std::string, std::uint32_t> numbers;
    std::vector<Device> devices;
    std::map<std::string, std::size_t> positions;
    Origin origin = Origin::measured;
  };

  static std::optional<DeviceShares> shares_of(Device& device);

  Goal goal_;
  HeldValues held_;
  std::vector<Kernel> kernels_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace wattune
