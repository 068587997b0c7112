#pragma once

#include "base/recording.hpp"
#include "rerun/run_driver.hpp"

namespace wattune {

// Tunes on a recording, whose rows the search sees only by trying them.
inline TuningResult replay_on(const Recording& recording, TuningProblem problem) {
  struct ReplayRunner : Runner {
    explicit ReplayRunner(const Recording& its_rows) : rows(its_rows) {}
    Measurement run(const Trial& trial) override {
      Measurement row = rows.rows.at(trial.setting);
      // A run that was interrupted then has no bearing on this tuning, except that the setting has no result.
      if (!is_a_result(row)) row.status = Status::failed;
      return row;
    }
    const Recording& rows;
  } runner(recording);
  TuningResult result = RunDriver(std::move(problem), {.shows_progress = false}).finish(runner);
  result.device = recording.device;
  result.workload = recording.workload;
  result.origin = Origin::recorded;
  return result;
}

}  // namespace wattune
