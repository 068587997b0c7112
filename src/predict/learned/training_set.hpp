#pragma once

#include <span>
#include <vector>

#include "predict/learned/inputs.hpp"
#include "predict/learned/learned_model.hpp"

namespace wattune::learned {

// For each setting of the training set, the logarithm of the ratio to the default.
using LogRatios = std::vector<double>;
inline constexpr double kLargestLogRatio = 12;

// What a workload's default row tells.
struct Profile {
  Features features;
  LogRatios roofline;      // time, from the DRAM traffic and the issue rate
  LogRatios analytical;    // time, by the analytical model; the roofline where that has no answer
  LogRatios capped_power;  // power, if only a power limit changed it
  bool has_analytical = false;
};

// A workload whose sweep is known.
struct Example {
  Profile profile;
  LogRatios time, power;       // with the holes filled in
  std::vector<bool> measured;  // false at holes and at the default
};

// A setting's knobs over the default's; 1 for a knob that it lacks.
struct RelativeKnobs {
  double core = 1, memory = 1, limit = 1;
};

struct TrainingSet {
  Setting default_setting;
  std::vector<Setting> settings;
  std::vector<Input> inputs;
  double busy_dram = 1;  // the DRAM feature of a workload that the memory bounds
  std::vector<Example> examples;

  RelativeKnobs knobs(std::size_t setting) const;
  Profile profile_of(const Measurement& at_default, const TimeRatio& analytical) const;
};

// Whether it has a time and a power at its default and at another setting.
bool can_learn_from(const Recording& recording);

// `can_learn_from` holds for each recording, there is at least one, and they share a default.
TrainingSet make_training_set(std::span<const Recording* const> recordings, const TimeRatio& analytical);

}  // namespace wattune::learned
