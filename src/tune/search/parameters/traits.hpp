#pragma once

#include <Eigen/Core>

#include "tune/search/parameters/point_index.hpp"

namespace wattune {

// Describes settings by numbers in which similar settings are close: each value's rank, its identity and, for whole
// numbers, how near it is to a power of two.
class SettingTraits {
 public:
  explicit SettingTraits(const PointIndex& index);

  Eigen::Index size() const { return traits_.size(); }
  // How much each trait is expected to matter before anything is measured.
  Eigen::ArrayXf usual_weights() const;
  // A row for each setting.
  Eigen::ArrayXXf of(const std::vector<std::span<const std::uint32_t>>& settings) const;
  // Minus the number of values that are no powers of two, where others of their parameter are.
  float roundness(std::span<const std::uint32_t> setting) const;

 private:
  struct Trait {
    std::size_t parameter;
    double weight;
    std::vector<float> by_value;
  };

  std::vector<Trait> traits_;
  std::vector<std::size_t> roundness_traits_;
};

}  // namespace wattune
