#pragma once

#include <Eigen/Core>

#include "profile/sensor_response.hpp"

namespace wattune {

// The normal equations of "shares times levels equals the update". Their size does not grow with the updates.
struct UpdateEquations {
  PowerLevels levels;
  Eigen::MatrixXd gram;
  Eigen::VectorXd moments;
  double squares = 0, count = 0;
  double mean_w = 0;
  double swing_w = 0;  // how far the readings usually move during the runs

  double scale_w = 0;  // the size of the power involved; never 0

  double squared_residuals(const Eigen::VectorXd& levels_w) const;
};

// Runs set aside have no known shape, so an update counts less the more it saw of them.
double update_weight(std::span<const double> shares, PowerLevels levels);

UpdateEquations gather_equations(std::span<const PowerSample> updates, const RunLayout& layout, PowerLevels levels,
                                 SensorResponse response);

// By how much the residuals' slow drift, such as from heat, makes a mean's variance exceed that of independent ones.
double drift_inflation(std::span<const PowerSample> updates, const RunLayout& layout, PowerLevels levels,
                       SensorResponse response, const Eigen::VectorXd& levels_w);

}  // namespace wattune
