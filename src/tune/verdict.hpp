#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/estimate.hpp"
#include "base/setting.hpp"

namespace wattune {

// What a setting does to a job, against the GPU as found.
struct Effect {
  Estimate slowdown;
  std::optional<Estimate> energy_saving;
  // Where those two leave out the job's start-up, this is the saving with it.
  std::optional<Estimate> whole_run_saving;
  // If the rest of the machine draws more than this, the longer run costs all that the GPU saves.
  std::optional<double> break_even_host_w;
  std::size_t windows = 0;  // at the setting, each between two at the default. None in a replay, whose rows are exact
};

struct Rejection {
  Setting setting;
  std::string reason;
  bool is_refuted = false;  // it was shown to be bad, and not merely left unproven
};

struct Verdict {
  Setting best;                  // the default, unless another setting was confirmed
  std::optional<Effect> effect;  // nothing where there is no default to compare with
  std::vector<Rejection> rejected;
  // Why a better setting may have been missed. Empty if the measurements settled it.
  std::string inconclusive;
};

}  // namespace wattune
