#pragma once

#include "tune/search/parameters/device_opinion.hpp"

namespace wattune {

// All that is known of settings before they are tried: their traits, and how they did on other devices.
class SettingView {
 public:
  SettingView(const PointIndex& index, const std::vector<Recording>& prior, const Goal& goal);
  SettingView(const SettingView&) = delete;

  bool has_prior() const { return !opinions_.empty(); }
  Eigen::ArrayXf usual_weights() const;
  SettingRows rows_of(const std::vector<std::size_t>& points) const;
  // The points that did best on any other device.
  std::vector<std::size_t> favourites() const;

 private:
  const Space& space_;
  SettingTraits traits_;
  std::vector<DeviceOpinion> opinions_;
};

}  // namespace wattune
