// Logs of GPU power, as nvidia-smi, dcgmi, amd-smi and people's own scripts write them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "text/columns.hpp"

namespace wattune {

struct LogOptions {
  std::optional<double> interval_s;  // between samples, for a log without times
  std::size_t gpus = 0;              // that take turns in a log without an index; 0 if unknown
  std::vector<std::string> columns;  // of a CSV log without a header
  ColumnChoices choices;
};

struct LoggedGpu {
  std::string id;  // its index, UUID or bus ID, or else its place in each round of rows
  std::string name;
};

using LogSink = std::function<void(std::size_t gpu, double t_s, double power_w)>;

// Streams the samples in the file's order, from instant power where there is some. `gpu` counts into the result.
std::vector<LoggedGpu> read_power_log(TextInput& input, const LogOptions& options, const LogSink& sink);

}  // namespace wattune
