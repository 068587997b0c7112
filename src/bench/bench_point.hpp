#pragma once

#include <functional>

#include "bench/bench_plan.hpp"
#include "device/selection.hpp"

namespace wattune {

// The cells that have to run again, given their runs so far. With no fixed number of runs they all go on until each
// meets the rule, so that they stay interleaved.
std::vector<std::size_t> open_cells(const BenchPlan& plan, const PointRuns& runs);

std::vector<std::string> uuids_in(const Measurement& run);

// Boards differ, so a point that goes on with other GPUs starts again.
void forget_other_boards(PointRuns& runs, const std::vector<std::string>& uuids);

// Runs the points of a grid on this machine.
class PointRunner {
 public:
  using RunSink = std::function<void(std::size_t cell, const Measurement&)>;

  // Takes hold of the GPUs if the plan has knobs. Throws, before anything has run, on a setting that they cannot take.
  PointRunner(const BenchPlan& plan, const Selection& selection, const HoldOptions& hold);

  // Completes a point. `on_run` sees each run at once, except warm-ups that succeed.
  void run(std::size_t point, PointRuns runs, const RunSink& on_run);

  void release();

 private:
  Measurement run_cell(std::size_t point, std::size_t cell);

  const BenchPlan& plan_;
  GpuSetup setup_;
  std::vector<Setting> supported_knobs_;
};

}  // namespace wattune
