#include "predict/learned/training_set.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/statistics.hpp"

namespace wattune::learned {
namespace {

double log_ratio(double value, double reference) {
  return std::clamp(std::log(value / reference), -kLargestLogRatio, kLargestLogRatio);
}

double relative_knob(const Setting& setting, const Setting& reference, const char* knob) {
  const double ratio = number_in(setting, knob).value_or(0) / number_in(reference, knob).value_or(0);
  return ratio > 1e-4 && ratio < 1e4 ? ratio : 1;
}

std::optional<std::size_t> position_of(Role role, const std::vector<Input>& inputs) {
  const auto found = std::ranges::find(inputs, role, &Input::role);
  return found == inputs.end() ? std::nullopt : std::optional<std::size_t>(found - inputs.begin());
}

// A soft maximum of two shares of the time. The core's share is hidden once the memory is busy, so it is taken to
// shrink as the memory fills, though not below the share of the time in which instructions issue.
double roofline_time(double memory_share, double issue_share, RelativeKnobs knobs) {
  const double core_share = std::max(std::min(1.0, 1 - (memory_share - 0.7) * 4 / 3), 0.9 * issue_share);
  const double core = core_share / knobs.core, memory = memory_share / knobs.memory;
  return core + memory + std::sqrt((core - memory) * (core - memory) + 0.02 * core * memory);
}

// A hole takes the other workloads' median, shifted by this workload's lead over them at the nearest setting it has.
void fill_holes(TrainingSet& set, LogRatios Example::*curve) {
  const std::size_t count = set.settings.size();
  std::vector<RelativeKnobs> knobs;
  LogRatios medians;
  for (std::size_t setting = 0; setting < count; ++setting) {
    std::vector<double> known;
    for (const Example& example : set.examples) {
      if (example.measured[setting]) known.push_back((example.*curve)[setting]);
    }
    medians.push_back(known.empty() ? 0 : median(std::move(known)));
    knobs.push_back(set.knobs(setting));
  }
  const std::size_t origin = std::ranges::find(set.settings, set.default_setting) - set.settings.begin();
  for (Example& example : set.examples) {
    std::vector<std::size_t> known{origin};
    for (std::size_t setting = 0; setting < count; ++setting) {
      if (example.measured[setting]) known.push_back(setting);
    }
    for (std::size_t hole = 0; hole < count; ++hole) {
      if (example.measured[hole] || hole == origin) continue;
      const std::size_t nearest = std::ranges::min(known, {}, [&](std::size_t other) {
        const RelativeKnobs &a = knobs[hole], &b = knobs[other];
        return std::abs(a.core - b.core) + std::abs(a.memory - b.memory) + std::abs(a.limit - b.limit);
      });
      const double guess = medians[hole] + (example.*curve)[nearest] - medians[nearest];
      (example.*curve)[hole] = std::clamp(guess, -kLargestLogRatio, kLargestLogRatio);
    }
  }
}

}  // namespace

RelativeKnobs TrainingSet::knobs(std::size_t setting) const {
  const auto relative = [&](const char* knob) { return relative_knob(settings[setting], default_setting, knob); };
  return {relative(kCoreMhz), relative(kMemMhz), relative(kPowerLimitW)};
}

Profile TrainingSet::profile_of(const Measurement& at_default, const TimeRatio& analytical) const {
  Profile profile{.features = features_of(inputs, at_default), .has_analytical = static_cast<bool>(analytical)};
  const auto share = [&](Role role, double full) {
    const auto position = position_of(role, inputs);
    return position ? std::clamp(profile.features[*position] / full, 0.0, 1.0) : 0;
  };
  const double memory = share(Role::dram, busy_dram), issue = share(Role::issue, 1);
  const double headroom =
      std::clamp(number_in(default_setting, kPowerLimitW).value_or(0) / *at_default.power_w, 1.0, 1e4);
  for (std::size_t setting = 0; setting < settings.size(); ++setting) {
    const RelativeKnobs here = knobs(setting);
    profile.roofline.push_back(log_ratio(roofline_time(memory, issue, here), roofline_time(memory, issue, {})));
    profile.capped_power.push_back(std::log(std::min(1.0, headroom * here.limit)));
    if (!profile.has_analytical) continue;
    const double ratio = analytical(at_default, settings[setting]).value_or(0);
    profile.has_analytical = std::isfinite(ratio) && ratio > 0;
    if (profile.has_analytical) profile.analytical.push_back(log_ratio(ratio, 1));
  }
  if (!profile.has_analytical) profile.analytical = profile.roofline;
  return profile;
}

bool can_learn_from(const Recording& recording) {
  if (!recording.default_setting || !recording.rows.contains(*recording.default_setting)) return false;
  const auto sound = [](const auto& entry) { return has_time_and_power(entry.second); };
  return has_time_and_power(recording.at_default()) && std::ranges::count_if(recording.rows, sound) > 1;
}

TrainingSet make_training_set(std::span<const Recording* const> recordings, const TimeRatio& analytical) {
  TrainingSet set{.default_setting = *recordings.front()->default_setting};
  std::map<Setting, std::size_t> positions;
  std::vector<const Measurement*> defaults;
  for (const Recording* recording : recordings) {
    defaults.push_back(&recording->at_default());
    for (const auto& [setting, row] : recording->rows) {
      if (has_time_and_power(row)) positions.try_emplace(setting);
    }
  }
  for (auto& [setting, position] : positions) {
    position = set.settings.size();
    set.settings.push_back(setting);
  }
  set.inputs = choose_inputs(defaults);
  if (const auto dram = position_of(Role::dram, set.inputs)) {
    std::vector<double> traffic;
    for (const Measurement* row : defaults) traffic.push_back(features_of(set.inputs, *row)[*dram]);
    set.busy_dram = std::max(0.5, quantile(std::move(traffic), 0.9));
  }

  for (const Recording* recording : recordings) {
    const Measurement& base = recording->at_default();
    const std::size_t count = set.settings.size();
    Example example{set.profile_of(base, analytical), LogRatios(count), LogRatios(count), std::vector<bool>(count)};
    for (const auto& [setting, row] : recording->rows) {
      if (&row == &base || !has_time_and_power(row)) continue;
      const std::size_t position = positions.at(setting);
      example.time[position] = log_ratio(*row.time_s, *base.time_s);
      example.power[position] = log_ratio(*row.power_w, *base.power_w);
      example.measured[position] = true;
    }
    set.examples.push_back(std::move(example));
  }
  fill_holes(set, &Example::time);
  fill_holes(set, &Example::power);
  return set;
}

}  // namespace wattune::learned
