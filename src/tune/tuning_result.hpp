#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/goal.hpp"

namespace wattune {

struct TuningResult {
  std::string device;
  std::string workload;
  Origin origin = Origin::measured;
  std::optional<Setting> default_setting;
  Goal goal;
  Setting best;
  std::vector<Measurement> runs;  // in order, without a cold first run
  std::size_t total_runs = 0;

  // Against the default. Errors are half-widths of 95% intervals; a replay has none.
  std::optional<double> energy_saving;
  std::optional<double> energy_saving_error;
  std::optional<double> slowdown;
  std::optional<double> slowdown_error;
  std::size_t confirming_pairs = 0;
  std::optional<double> oracle_saving;
  // For a search over a program's parameters.
  std::optional<double> best_time_s, best_energy_j, share_of_optimum;
  bool finished = true;

  // The distinct settings, in order.
  std::vector<Setting> tried() const;
};

}  // namespace wattune
