#pragma once

#include <optional>

#include "tune/taken_run.hpp"

namespace wattune {

struct Trial {
  Setting setting;
  std::optional<double> cut_after_s;  // wall time after which the run is not worth finishing
  Phase phase = Phase::search;
};

// Setting in, measurement out. A run that fails is a measurement too; only a fault that ends the study is thrown.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual Measurement run(const Trial& trial) = 0;

  // How many trials it can run at once.
  virtual std::size_t batch_size() const { return 1; }

  // The sink sees each run as soon as it is known. Trials that are to be compared closely stay on one board.
  virtual void run_batch(const std::vector<Trial>& trials, bool /*on_one_board*/, const MeasurementSink& sink) {
    for (const Trial& trial : trials) sink(run(trial));
  }
};

}  // namespace wattune
