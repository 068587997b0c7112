#pragma once

#include "cli/arguments.hpp"
#include "rerun/cluster/dispatcher.hpp"

namespace wattune {

void add_cluster_options(Arguments& arguments, ClusterOptions& options);

// Refuses options that do not go together.
void check_cluster_options(const Arguments& arguments, const ClusterOptions& options);

}  // namespace wattune
