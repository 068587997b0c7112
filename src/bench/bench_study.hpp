#pragma once

#include <functional>

#include "bench/bench_plan.hpp"
#include "bench/bench_summary.hpp"
#include "device/selection.hpp"
#include "store/store.hpp"

namespace wattune {

// Identifies a benchmark for resuming. It leaves out the number of runs, which may change.
std::string bench_key(const BenchPlan& plan, const std::string& device);

// The role under which the store keeps a cell's runs.
std::string cell_role(std::size_t point, std::size_t cell);

// A grid's runs in the store. It holds one point at a time, so memory does not grow with the grid.
class BenchStudy {
 public:
  // `device` names what the runs are taken on; only runs from the same can be resumed.
  BenchStudy(const BenchPlan& plan, const std::string& device, bool resume);

  // Without the failures, if the plan is to retry them.
  PointRuns runs_to_continue(std::size_t point) const;
  void add(std::size_t point, std::size_t cell, const Measurement& run);

  // One for each cell.
  std::vector<BenchResult> results_at(std::size_t point) const;

  Store& store() { return store_; }
  const Study& study() const { return study_; }

 private:
  PointRuns runs_at(std::size_t point) const;
  std::vector<BenchResult> summaries_at(std::size_t point) const;
  void add_efficiency(std::size_t point, std::vector<BenchResult>& results) const;

  const BenchPlan& plan_;
  Store store_;
  Study study_;
  std::size_t fewest_threads_ = 0;  // its index among that parameter's values
};

// Completes every point on this machine, showing progress.
void run_bench_here(const BenchPlan& plan, BenchStudy& study, const Selection& selection, const HoldOptions& hold);

}  // namespace wattune
