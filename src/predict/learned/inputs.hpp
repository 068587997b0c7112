#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/measurement.hpp"

namespace wattune::learned {

// What an input tells about a workload, whichever profiler it came from.
enum class Role {
  power,
  dram,
  l2,
  shared,
  issue,
  fp64,
  fp32,
  fp16,
  tensor,
  occupancy,
  sm,
  gpu_util,
  mem_util,
  unknown
};

// The ways to judge how alike two workloads are. Each weighs the roles differently.
enum class Likeness { bottleneck, overall, power_draw };

// One number read from a workload's default row.
struct Input {
  Role role = Role::power;
  std::vector<std::string> counters;  // added up; none for the power
  bool per_second = false;            // totals grow with the size of the problem, and rates do not
  double low = 0, typical = 0, high = 0;

  std::string name() const;
  std::optional<double> value(const Measurement& row) const;
  bool far_from_range(double value) const;
};

// Each input on a scale where the largest fitted value is about 1.
using Features = std::vector<double>;

// Whether the row ran and has a time and a power above 0.
bool has_time_and_power(const Measurement& row);

// The inputs that most rows have and that tell the rows apart. Unknown counters serve only where no known one does.
std::vector<Input> choose_inputs(std::span<const Measurement* const> rows);

std::vector<std::string> missing_counters(std::span<const Input> inputs, const Measurement& row);

// An input that the row lacks takes its typical value.
Features features_of(std::span<const Input> inputs, const Measurement& row);

double distance(std::span<const Input> inputs, Likeness likeness, const Features& a, const Features& b);

}  // namespace wattune::learned
