#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/measurement.hpp"
#include "base/sensor_timing.hpp"

namespace wattune {

// One point of a profile. `t_s` is the middle of its bin, counted from the run's start, and the band is a 95% interval.
struct ProfilePoint {
  double t_s = 0, power_w = 0, low_w = 0, high_w = 0;
};

struct PhaseEnergy {
  std::string name;
  double start_s = 0, end_s = 0;
  std::optional<double> energy_j, energy_error_j;
};

// Power over time within one run of a workload.
struct PowerProfile {
  std::string device, workload, taken_at;
  Origin origin = Origin::measured;

  SensorTiming sensor;
  std::size_t runs = 0, runs_set_aside = 0, updates = 0;
  double run_s = 0;
  std::optional<double> energy_j, energy_error_j;  // of one run
  std::optional<double> idle_w, peak_w;

  // Where the data cannot resolve the shape there are no points and no resolution, but a reason.
  std::vector<ProfilePoint> points;
  std::optional<double> resolution_s;
  std::string why_unresolved;
  std::vector<PhaseEnergy> phases;
};

}  // namespace wattune
