#pragma once

#include "live/live_tuner.hpp"
#include "tune/taken_run.hpp"

namespace wattune {

// In a setting, the core clock of the GPU that waits most. `core_mhz` is then that of the GPUs that never wait.
inline constexpr const char* kWaitingMhz = "waiting_core_mhz";

// What a Tuner shows of its loop.
struct LoopProgress {
  // The one setting that could be held for good.
  struct Best {
    Setting setting, default_setting;
    Estimate energy_saving, slowdown;
    WorkSignature signature;
  };

  Phase phase = Phase::warm_up;
  Setting setting;  // in force now; empty for the GPU as found
  std::optional<Best> best;
  // For the whole job so far, trials included.
  double energy_saving = 0, slowdown = 0;
  std::optional<double> energy_j;
  bool has_ended = false;  // for a reason that has been said, or is no trouble
  bool is_left_to_auto = false;
};

// `default_limit_w` is the power limit as found, on a card where that is the only knob. Powers are shared out among
// `gpus_in_each`, where the tuner sees several GPUs as one.
LoopProgress progress_of(const LiveTuner& tuner, const Goal& goal, double drawn_j,
                         std::optional<double> default_limit_w, double gpus_in_each = 1);

}  // namespace wattune
