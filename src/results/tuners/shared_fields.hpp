// What the autotuners' formats have in common.
#pragma once

#include "base/json.hpp"

namespace wattune {

// Kernel Tuner's names for the knobs become ours, and back.
void add_tuned_parameter(Setting& setting, const std::string& name, const Json& value);
std::string kernel_tuner_name(const std::string& name);

// A number, also one that was written as a string.
std::optional<double> number_in(const Json& written);

// An ok run whose time is missing or impossible becomes a failure.
void set_tuned_time(Measurement& run, std::optional<double> seconds);

// Stores the figure as the run's energy or power if its name says so, and otherwise as a counter.
void add_tuned_figure(Measurement& run, const std::string& name, double value);

// Different problem sizes are different workloads: "Xgemm (4096 x 4096)".
std::string sized_workload(const std::string& kernel, const Json& problem_size);
std::pair<std::string, Json> kernel_and_size(const std::string& workload);

}  // namespace wattune
