#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/recording.hpp"
#include "predict/gpu_spec.hpp"
#include "predict/savings.hpp"
#include "text/columns.hpp"

namespace wattune {

struct SweepOptions {
  std::optional<GpuSpec> gpu;
  std::string device;  // keeps only this GPU's rows, and names rows that name none
  Setting default_setting;
  ColumnChoices columns;
};

// The files' workloads with their defaults, one list for each GPU.
std::vector<std::vector<Recording>> load_sweeps(const std::vector<std::string>& paths, const SweepOptions& options);

// From plain sweeps, whose picks come from models that never saw the workload, or from the published tables.
std::vector<DeviceSavings> savings_of_files(const std::vector<std::string>& paths, const SweepOptions& options,
                                            const Goal& goal, const std::vector<std::optional<double>>& limits);

// Refuses rows that name another GPU than `expected`, which `owner` is for.
void require_gpu(const std::string& device, const std::string& expected, std::string_view owner);

}  // namespace wattune
