#pragma once

#include <nlohmann/json_fwd.hpp>

#include "workflow/live_tuning.hpp"

namespace wattune {

struct SpaceJob {
  std::vector<Parameter> parameters;
  std::vector<std::string> constraints;
  Setting default_setting;  // empty for none; a knob that it lacks is at its highest
};

// Tunes the parameters of the job's command or, where `kernel_tables` is not null, of that kernel.
TuningResult tune_space_live(const LiveJob& job, const SpaceJob& space, const nlohmann::ordered_json& kernel_tables,
                             TuningPlan plan);

}  // namespace wattune
