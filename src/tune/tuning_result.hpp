#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/goal.hpp"
#include "tune/verdict.hpp"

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

  std::optional<Estimate> saving_interval, slowdown_interval;
  std::optional<Estimate> whole_run_saving;  // with the job's start-up, where the other figures leave that out
  std::optional<double> break_even_host_w;
  std::vector<Rejection> rejected;
  std::string inconclusive;
  bool kept_earlier_best = false;  // so `run` does not use this result

  void take(const Verdict& verdict);

  // The distinct settings, in order.
  std::vector<Setting> tried() const;
};

}  // namespace wattune
