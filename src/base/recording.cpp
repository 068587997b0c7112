#include "base/recording.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"

namespace wattune {
namespace {

Measurement average(std::vector<Measurement> runs) {
  const auto is_cold = [](const Measurement& run) { return run.counters.contains(kWarmUp); };
  if (!std::ranges::all_of(runs, is_cold)) std::erase_if(runs, is_cold);
  if (std::any_of(runs.begin(), runs.end(), [](const Measurement& run) { return run.ok(); })) {
    std::erase_if(runs, [](const Measurement& run) { return !run.ok(); });
  }
  if (runs.size() == 1) return std::move(runs.front());
  const auto mean_of = [&](auto value_of) -> std::optional<double> {
    double sum = 0, count = 0;
    for (const Measurement& run : runs) {
      const std::optional<double> value = value_of(run);
      sum += value.value_or(0);
      count += value ? 1 : 0;
    }
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  };
  Measurement result = runs.back();
  for (const auto field : {&Measurement::time_s, &Measurement::wall_s, &Measurement::energy_j,
                           &Measurement::energy_error_j, &Measurement::power_w, &Measurement::cpu_energy_j}) {
    result.*field = mean_of([field](const Measurement& run) { return run.*field; });
  }
  for (const Measurement& run : runs) result.counters.insert(run.counters.begin(), run.counters.end());
  for (auto& counter : result.counters) {
    counter.second = mean_of([&](const Measurement& run) {
                       const auto found = run.counters.find(counter.first);
                       return found == run.counters.end() ? std::nullopt : std::optional(found->second);
                     }).value();
  }
  return result;
}

bool names_same_knobs(const Setting& a, const Setting& b) {
  return std::all_of(kKnobs.begin(), kKnobs.end(),
                     [&](const char* knob) { return a.contains(knob) == b.contains(knob); });
}

}  // namespace

std::vector<Setting> Recording::settings() const {
  std::vector<Setting> all;
  all.reserve(rows.size());
  for (const auto& [setting, row] : rows) all.push_back(setting);
  return all;
}

void adopt_sole_device(std::vector<Measurement>& measurements) {
  std::set<std::string> named;
  for (const Measurement& measurement : measurements) {
    if (!measurement.device.empty()) named.insert(measurement.device);
  }
  if (named.size() != 1) return;
  for (Measurement& measurement : measurements) measurement.device = *named.begin();
}

std::vector<Recording> group_recordings(std::vector<Measurement> measurements) {
  std::vector<Recording> recordings;
  std::vector<std::map<Setting, std::vector<Measurement>>> repeats;
  std::map<std::pair<std::string, std::string>, std::size_t> positions;
  for (Measurement& measurement : measurements) {
    const auto [entry, is_new] = positions.try_emplace({measurement.device, measurement.workload}, recordings.size());
    if (is_new) {
      recordings.push_back({measurement.device, measurement.workload});
      repeats.emplace_back();
    }
    auto& runs = repeats[entry->second][measurement.setting];
    runs.push_back(std::move(measurement));
  }
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    for (auto& [setting, runs] : repeats[i]) recordings[i].rows.emplace(setting, average(std::move(runs)));
  }
  return recordings;
}

void assign_defaults(std::vector<Recording>& recordings, const Setting& chosen, const std::string& only_workload) {
  std::map<std::string, Setting> highest;
  for (const Recording& recording : recordings) {
    Setting& top = highest[recording.device];
    for (const auto& [setting, row] : recording.rows) {
      for (const auto& [name, value] : setting) {
        if (is_knob(name)) top[name] = std::max(top[name], value);
      }
    }
  }
  std::erase_if(recordings, [&](Recording& recording) {
    if (!only_workload.empty() && recording.workload != only_workload) return true;
    Setting wanted = chosen;
    wanted.insert(highest[recording.device].begin(), highest[recording.device].end());
    for (const auto& [name, value] : recording.rows.begin()->first) {
      const auto is_constant = [&, &name = name, &value = value](const auto& row) {
        return row.first.contains(name) && row.first.at(name) == value;
      };
      if (std::ranges::all_of(recording.rows, is_constant)) wanted.emplace(name, value);
    }
    const auto row = recording.rows.find(wanted);
    if (row == recording.rows.end() || !row->second.ok()) {
      warn("skipping {}: it has no row at the default setting {}", recording.workload, to_text(wanted));
      return true;
    }
    recording.default_setting = wanted;
    const auto dropped =
        std::erase_if(recording.rows, [&](const auto& entry) { return !names_same_knobs(entry.first, wanted); });
    if (dropped > 0) warn("{}: leaving out {} with a knob missing", recording.workload, counted(dropped, "setting"));
    return false;
  });
}

}  // namespace wattune
