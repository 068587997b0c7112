#pragma once

#include "base/recording.hpp"
#include "drive/runner.hpp"

namespace wattune {

// Answers each trial with the recorded row.
class ReplayRunner : public Runner {
 public:
  explicit ReplayRunner(const Recording& recording) : recording_(recording) {}
  Measurement run(const Trial& trial) override { return recording_.rows.at(trial.setting); }

 private:
  const Recording& recording_;
};

}  // namespace wattune
