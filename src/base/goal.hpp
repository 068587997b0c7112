#pragma once

#include <optional>

#include "base/measurement.hpp"
#include "base/names.hpp"

namespace wattune {

enum class Objective { energy, time, edp, ed2p };
inline constexpr Names<Objective, 4> kObjectiveNames{"an objective", {"energy", "time", "edp", "ed2p"}};

// What the user wants minimised, and within which limit.
struct Goal {
  Objective objective = Objective::energy;
  std::optional<double> max_slowdown = 0.05;
  double host_power_w = 0;

  // The energy of the GPUs and the host. The measurement has a time and an energy.
  double energy_j(const Measurement& measurement) const;

  // `energy_j` includes the host's share.
  double cost(double time_s, double energy_j) const;
  double cost(const Measurement& measurement) const;

  bool allows(double slowdown) const;

  // "the least energy within a 5% slowdown".
  std::string text() const;
};

}  // namespace wattune
