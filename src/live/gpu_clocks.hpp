#pragma once

#include "control/hold.hpp"
#include "tune/slack_map.hpp"

namespace wattune {

// Turns the controller's setting into one for each of some GPUs, so that those with slack run lower.
class GpuClocks {
 public:
  // For a job that has no other GPUs. It adds the working shares to a baseline's window.
  void see(Window& window);

  // For a job that has. `most` and `least_share` are then the whole job's.
  SlackMap& map() { return map_; }
  void compare_with(const SlackMap::Signs& most) { shares_ = map_.working_shares(most); }
  void set_least_share(double least_share) { least_share_ = least_share; }
  const std::map<std::string, double>& shares() const { return shares_; }

  // What this GPU is to be changed to; nothing where that is its default.
  Setting changes_for(const std::string& uuid, Setting setting, const Setting& as_found) const;
  void apply(GpuHold& hold, const Setting& setting, const Setting& as_found) const;

 private:
  SlackMap map_;
  std::map<std::string, double> shares_;
  double least_share_ = 1;
};

}  // namespace wattune
