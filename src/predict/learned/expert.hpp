#pragma once

#include "predict/learned/training_set.hpp"

namespace wattune::learned {

// One way to predict a curve: a physical baseline, plus what that baseline missed for workloads like this one.
struct Expert {
  enum class Method { process, robust_process, median_residual };

  LogRatios Example::*target;
  Method method;
  Likeness likeness;
  double length = 0, noise = 0;  // of the Gaussian process
  // The baseline, as shares of the profile's curves.
  double roofline = 0, analytical = 0, capped_power = 0;

  // `left_out` is an example to ignore, or null. At least one other must remain.
  LogRatios predict(const TrainingSet& set, const Profile& profile, const Example* left_out) const;
};

}  // namespace wattune::learned
