#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/recording.hpp"
#include "tune/tuning_result.hpp"

namespace wattune {

// The half-widths of the 95% intervals of a setting's mean time and energy, from its repeated runs.
struct Spread {
  std::size_t runs = 0;
  double time_s = 0;
  std::optional<double> energy_j;
};

// For the settings that have at least three warm runs. Two give an interval too wide to draw.
std::map<Setting, Spread> spreads_of(const std::vector<Measurement>& timed_runs);

// One workload's settings on one device, and the answer.
struct SweepView {
  Recording measured;  // only rows that ran and have a time
  Recording predicted;
  TuningResult answer;  // its runs are those that a replayed search tried
  std::string basis;    // how the answer was reached
  std::string command;  // empty to have one made of the answer's knobs
  std::size_t failed_runs = 0;
  std::map<Setting, Spread> spreads;
};

inline bool is_timed(const Measurement& run) { return run.ok() && run.time_s; }

Json sweep_view_json(SweepView view);

}  // namespace wattune
