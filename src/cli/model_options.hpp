// Options that `fit`, `predict` and `savings` share.
#pragma once

#include "cli/arguments.hpp"
#include "predict/sweep_input.hpp"
#include "predict/wang2018_fit.hpp"

namespace wattune {

void add_gpu_spec_option(Arguments& arguments, std::optional<GpuSpec>& gpu);
void add_sweep_options(Arguments& arguments, SweepOptions& options);
void add_hint_option(Arguments& arguments, wang2018::HintsByWorkload& hints);

// A misspelt name would otherwise lose its hint unseen.
void warn_about_unused_hints(wang2018::HintsByWorkload hints, const std::vector<Recording>& recordings);

}  // namespace wattune
