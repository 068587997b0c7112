#pragma once

#include "bench/bench_report.hpp"
#include "cli/cluster_options.hpp"
#include "cli/parameter_options.hpp"
#include "cli/report_option.hpp"
#include "cli/shared_options.hpp"

namespace wattune {

struct BenchOptions {
  BenchPlan plan;
  ParameterOptions axes;
  std::optional<std::size_t> runs, least_runs, most_runs;
  Words in_step;
  std::vector<std::pair<std::string, BenchWriter>> exports;
  std::string gpu;
  HoldOptions hold;
  ReportOption report;
  bool resume = false, no_gpu = false, spread = false;
  ClusterOptions cluster;
};

// Reads the command line and any study file into a plan.
BenchOptions parse_bench_options(Arguments& arguments);

Words bench_option_names();

}  // namespace wattune
