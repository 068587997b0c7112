#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>

#include "base/goal.hpp"
#include "base/held_values.hpp"
#include "defaults/gpu_family.hpp"

namespace wattune {

// One kind of chip, which its runs may name in several ways.
struct Chip {
  std::set<std::string> spellings;
  double compute_units = 0;  // 0 if unknown
};

// What each setting of one kernel achieves on one device, as a share of that device's best. A failure is 0.
struct DeviceShares {
  std::string name;
  GpuFamily family;
  std::vector<std::pair<std::uint32_t, double>> shares;  // sorted by the setting's number
  std::uint32_t best = 0;
  double typical = 0;  // what an untried setting is taken to achieve
  Chip chip;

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
    Chip chip;
  };
  struct Kernel {
    std::string name;
    std::vector<Setting> settings;
    std::unordered_map<std::string, std::uint32_t> numbers;
    std::vector<Device> devices;
    std::multimap<std::string, std::size_t> positions;  // by the chip's name in lower case
    Origin origin = Origin::measured;
  };

  Device& device_of(Kernel& kernel, const Measurement& run);
  static std::optional<DeviceShares> shares_of(Device& device);

  Goal goal_;
  HeldValues held_;
  std::map<std::string, std::string> chip_names_;  // by the device's name as written
  std::vector<Kernel> kernels_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace wattune
