#pragma once

#include "cli/cluster_options.hpp"
#include "cli/parameter_options.hpp"
#include "cli/report_option.hpp"
#include "rerun/space_tuning.hpp"

namespace wattune {

struct TuneOptions {
  TuningPlan plan;
  LiveJob job;  // without its selection
  SpaceJob space;
  ClusterOptions cluster;
  ColumnChoices columns;
  Json kernel_tables;
  std::string gpu, replay, workload, simulate;
  bool quiet = false;
  ReportOption report;
};

// Reads the command line and any study file. Exactly one of a command, a kernel, a replay and a simulation is set.
TuneOptions parse_tune_options(Arguments& arguments);

Words tune_option_names();

}  // namespace wattune
