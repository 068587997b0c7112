#pragma once

#include "defaults/rules.hpp"

namespace wattune {

struct DeviceDefault {
  std::string name;
  GpuFamily family;
  Setting best;
  // Of its best, under the default for all and the best of the shortlist. Unknown where that never ran here.
  std::optional<double> default_share, shortlist_share;
  Chip chip;
};

// A vendor's, where the architecture is empty.
struct GroupDefault {
  GpuFamily family;
  std::size_t devices = 0;
  std::optional<Setting> setting;
};

// Geometric means over devices, each judged by defaults that were picked without it.
struct HeldOutShares {
  std::size_t devices = 0;
  std::size_t failures = 0;  // a default that fails counts as 1%; one that never ran there is not counted
  double default_share = 0, shortlist_share = 0;
};

struct KernelDefaults {
  std::string kernel;
  std::optional<Setting> overall;
  std::vector<Setting> shortlist;
  std::vector<GroupDefault> groups;
  std::vector<DeviceDefault> devices;
  std::optional<HeldOutShares> held_out;
  Origin origin = Origin::measured;
};

KernelDefaults pick_defaults(const KernelShares& kernel, Rule rule, std::size_t shortlist_length);

}  // namespace wattune
