#pragma once

#include "predict/learned/expert.hpp"

namespace wattune::learned {

// `time_with_analytical` has the experts of `time`, and those that need the analytical model.
enum class Panel { time, time_with_analytical, power };

std::span<const Expert> experts_of(Panel panel);

// A panel's experts, weighted by how well each predicts training workloads that it is not shown.
struct Blend {
  std::vector<double> weights;
  LogRatios half_widths;  // of the 90% interval

  static Blend fit(Panel panel, const TrainingSet& set);
  LogRatios predict(Panel panel, const TrainingSet& set, const Profile& profile) const;
};

}  // namespace wattune::learned
