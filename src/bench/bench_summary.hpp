#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/measurement.hpp"

namespace wattune {

// Errors are half-widths of 95% intervals, and unknown from a single run.
struct Summary {
  double mean = 0, median = 0, min = 0, max = 0;
  std::optional<double> stddev, error;
};

struct Ratio {
  double value = 0;
  std::optional<double> error;
};

std::optional<Summary> summary_of(const std::vector<double>& values);
std::optional<Ratio> ratio_of(const std::optional<Summary>& above, const std::optional<Summary>& below,
                              double scale = 1);

// One command at one setting. Only runs that succeeded count in its figures.
struct BenchResult {
  std::string command;
  Setting setting;
  Status status = Status::interrupted;  // that of its last run
  std::string detail;
  std::size_t runs = 0;
  std::vector<std::string> gpu_uuids;
  std::optional<Summary> time_s, gpu_energy_j, cpu_energy_j;
  std::optional<Summary> energy_j;  // of the sensors that could be read
  std::optional<double> user_s, system_s, peak_memory_bytes;
  std::vector<std::string> flags;

  std::optional<Ratio> speedup, energy_ratio;               // against the first command at this setting
  std::optional<Ratio> knob_time_ratio, knob_energy_ratio;  // against this command at the highest knobs
  std::optional<Ratio> efficiency;                          // against this command with the fewest threads

  bool ok() const { return status == Status::ok; }
};

BenchResult summarise_runs(const std::vector<Measurement>& runs);

// The ratio of one figure of two results, if both are ok.
std::optional<Ratio> compare(const BenchResult& above, const BenchResult& below,
                             std::optional<Summary> BenchResult::*figure, double scale = 1);

}  // namespace wattune
