#pragma once

#include <array>

#include "live/witness/response.hpp"

namespace wattune {

// Learns how a figure, such as the time of an engine's step, depends on the load and on the clock. At the default it is
// a weighted sum of the load's terms. A lower clock changes that by a share, which is linear between some rungs. It is
// a Bayesian linear regression that keeps only sums, so memory does not grow with time.
class ClockRegression {
 public:
  using Load = std::array<double, 6>;  // the first term is 1

  // The change is expected to be `slope` times `shape`, which is given for each rung and starts at 0.
  struct Prior {
    std::vector<double> shape;
    double slope = 0, slope_deviation = 0;
  };

  ClockRegression(const Ladder& ladder, Prior prior);

  // Samples of one group are about equally noisy. Each group's noise is learned.
  static constexpr std::size_t kGroups = 4;
  void see(const Load& load, double value, std::size_t group, std::span<const Stay> stays);
  // What is known of the clock's effect counts for half as much from now on.
  void age();

  bool is_ready() const;
  // Each term's part of the figure at the default.
  Load parts_of(const Load& load) const;
  double at_default(const Load& load) const;
  // The share by which the figure changes at one rung, and its sum over these stays.
  double change_at(Rung rung) const { return changes_[rung]; }
  Gaussian total(std::span<const Stay> stays) const;
  // Of one of the group's samples, and of a usual sample, as a share.
  double noise_of(std::size_t group) const;
  double noise() const;

 private:
  struct Group {
    // Of the products of the load's terms, the pieces of the change, and the value.
    std::vector<double> sums;
    double samples = 0, variance = 0;
  };

  std::vector<double> pieces_of(std::span<const Stay> stays) const;
  void solve();

  Prior prior_;
  std::vector<Rung> knots_;
  std::vector<double> prior_precision_;
  std::array<Group, kGroups> groups_;
  double samples_ = 0, mean_ = 0;
  double last_error_ = 0, error_squares_ = 0, neighbour_products_ = 0;

  std::vector<double> fit_, covariance_, changes_;
};

}  // namespace wattune
