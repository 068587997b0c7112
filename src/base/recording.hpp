#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/measurement.hpp"

namespace wattune {

// One workload on one device, with one row for each setting.
struct Recording {
  std::string device;
  std::string workload;
  std::map<Setting, Measurement> rows;
  std::optional<Setting> default_setting;

  std::vector<Setting> settings() const;
  const Measurement& at_default() const { return rows.at(default_setting.value()); }
};

inline Measurement row_of(const Setting& setting, double time_s, double power_w) {
  return {.setting = setting, .time_s = time_s, .energy_j = time_s * power_w, .power_w = power_w};
}

// Gives rows that name no device, such as nvprof's timings, the device of the others if they all name the same one.
void adopt_sole_device(std::vector<Measurement>& measurements);

// In the order of first appearance. Repeats of a setting are averaged, and its failures count only if it never ran.
// A time or a counter that only some repeats have is the mean of those.
std::vector<Recording> group_recordings(std::vector<Measurement> measurements);

// Gives each recording its device's default: the knobs that `chosen` names, and the highest value of each other one.
// Drops rows that name other knobs than the default, and recordings that have no row at it, with a warning.
void assign_defaults(std::vector<Recording>& recordings, const Setting& chosen, const std::string& only_workload = "");

}  // namespace wattune
