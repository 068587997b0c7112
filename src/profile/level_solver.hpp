#pragma once

#include "profile/update_equations.hpp"

namespace wattune {

struct LevelFit {
  Eigen::VectorXd levels_w;
  Eigen::MatrixXd covariance;
  double noise_w = 0;

  // The standard deviation of a weighted sum of the first levels.
  double deviation(const Eigen::VectorXd& weights) const;
};

// Least squares with a total-variation penalty. The penalty's weight and the noise come from the data.
LevelFit solve_levels(const UpdateEquations& equations);

// How badly a smooth profile explains the updates, as a ResponseCost. Much quicker than `solve_levels`.
double smooth_fit_cost(const UpdateEquations& equations);

// What the updates alone say of the run cut into equal parts, with no help from the penalty: the covariance of the
// parts' levels.
Eigen::MatrixXd covariance_of_parts(const UpdateEquations& equations, double noise_w, int parts);

}  // namespace wattune
