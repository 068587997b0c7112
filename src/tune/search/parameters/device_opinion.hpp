#pragma once

#include "tune/search/parameters/merit_model.hpp"
#include "tune/search/parameters/prior_shares.hpp"
#include "tune/search/parameters/traits.hpp"

namespace wattune {

// What another device's recording says of any setting: its merit there, modelled where it was not measured.
class DeviceOpinion {
 public:
  // There is at least one share. The index and the traits outlive this.
  DeviceOpinion(const PointIndex& index, const SettingTraits& traits, const PriorShares& prior);

  Eigen::VectorXf merits(const std::vector<std::span<const std::uint32_t>>& settings) const;
  // The points that did best there.
  const std::vector<std::size_t>& favourites() const { return favourites_; }

 private:
  SettingRows rows_of(const std::vector<ValueIndices>& settings) const;

  const SettingTraits& traits_;
  std::vector<bool> named_;
  std::vector<ValueIndices> measured_;  // sorted
  std::vector<double> merits_;
  MeritModel model_;
  std::vector<std::size_t> favourites_;
};

}  // namespace wattune
