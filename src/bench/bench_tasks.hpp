#pragma once

#include "bench/bench_study.hpp"
#include "rerun/cluster/dispatcher.hpp"

namespace wattune {

// Deals the open points out to tasks. A point stays whole, so all that is compared there runs on one board.
void run_bench_in_tasks(const BenchPlan& plan, BenchStudy& study, const ClusterOptions& options,
                        const std::vector<Gpu>& local_gpus);

int do_bench_task(const Task& task, const BenchPlan& plan, const HoldOptions& hold, bool reads_gpus);

}  // namespace wattune
