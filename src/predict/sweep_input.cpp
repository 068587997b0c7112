#include "predict/sweep_input.hpp"

#include <algorithm>
#include <filesystem>

#include "base/gpu_name.hpp"
#include "base/log.hpp"
#include "predict/prediction.hpp"
#include "predict/published_tables.hpp"
#include "results/results_file.hpp"

namespace wattune {
namespace {

std::string given_name(const SweepOptions& options) {
  return options.device.empty() && options.gpu ? options.gpu->device : options.device;
}

// The models describe what the clocks do to one program, and a parameter makes another program of it.
void refuse_parameters(const std::vector<Measurement>& rows, const std::string& file) {
  std::map<std::pair<std::string, std::string>, const Setting*> first_settings;
  for (const Measurement& row : rows) {
    const Setting& first = *first_settings.try_emplace({row.device, row.workload}, &row.setting).first->second;
    for (const auto& [name, value] : row.setting) {
      if (is_knob(name) || !first.contains(name) || first.at(name) == value) continue;
      throw bad_input(
          "{} varies a program's parameters, such as {}, and this command studies the GPU's clocks and power limit "
          "alone. `wattune tune --replay` and `wattune report` read such a file",
          file, excerpt(name));
    }
  }
}

// Files that name no GPU are taken to be of the same one when their highest knobs agree.
class SweepCollector {
 public:
  SweepCollector(const SweepOptions& options, bool several_files) : options_(options), several_files_(several_files) {}

  void add(TextInput& input) {
    std::vector<Measurement> rows = load_measurements(input, options_.columns);
    refuse_parameters(rows, input.name());
    Setting highest;
    for (const Measurement& row : rows) {
      for (const auto& [name, value] : row.setting) highest[name] = std::max(highest[name], value);
    }
    const std::string stem = several_files_ ? std::filesystem::path(input.name()).stem().string() : "";
    const std::string name =
        given_name(options_).empty() ? names_.try_emplace(highest, stem).first->second : given_name(options_);
    for (Measurement& row : rows) {
      if (row.device.empty()) row.device = name;
      if (!options_.device.empty() && !same_gpu_model(row.device, options_.device)) continue;
      if (options_.gpu && options_.device.empty()) require_gpu(row.device, options_.gpu->device, "the GPU description");
      all_.push_back(std::move(row));
    }
  }

  std::vector<std::vector<Recording>> by_device() {
    if (all_.empty()) throw bad_input("no row is of the GPU '{}'", excerpt(options_.device));
    std::vector<Recording> recordings = group_recordings(std::move(all_));
    assign_defaults(recordings, options_.default_setting);
    std::erase_if(recordings, [](const Recording& recording) {
      if (recording.at_default().time_s) return false;
      warn("skipping {}: it has no time at the default setting", excerpt(recording.workload));
      return true;
    });
    if (recordings.empty()) throw bad_input("no workload has a row at the default setting; name it with --default");
    std::vector<std::vector<Recording>> lists;
    std::map<std::string, std::size_t> positions;
    for (Recording& recording : recordings) {
      const auto [entry, is_new] = positions.try_emplace(recording.device, lists.size());
      if (is_new) lists.emplace_back();
      lists[entry->second].push_back(std::move(recording));
    }
    return lists;
  }

 private:
  const SweepOptions& options_;
  bool several_files_;
  std::map<Setting, std::string> names_;
  std::vector<Measurement> all_;
};

std::vector<ModelledSweep> with_held_out_models(std::vector<Recording> recordings, const std::optional<GpuSpec>& gpu) {
  std::erase_if(recordings, [](const Recording& recording) {
    const auto metered = [](const auto& row) { return row.second.ok() && row.second.energy_j && row.second.time_s; };
    if (recording.at_default().energy_j && std::ranges::count_if(recording.rows, metered) > 1) return false;
    warn("skipping {}: it needs an energy at the default and at another setting", excerpt(recording.workload));
    return true;
  });
  if (recordings.empty()) throw bad_input("no workload has an energy at two settings, so there is nothing to study");
  std::vector<Forecast> forecasts(recordings.size());
  if (recordings.size() > 1) forecasts = held_out_forecasts(recordings, gpu ? wang2018::time_ratio(*gpu) : TimeRatio());
  std::vector<ModelledSweep> sweeps;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    const Measurement at_default = recordings[i].at_default();
    ModelledSweep& sweep =
        sweeps.emplace_back(ModelledSweep{std::move(recordings[i]), recording_of(forecasts[i], at_default.setting)});
    if (!gpu) continue;
    sweep.regime =
        estimate(*gpu, wang2018::Kernel::of(at_default), wang2018::Clocks::of(at_default.setting, *gpu)).regime;
  }
  return sweeps;
}

}  // namespace

std::vector<std::vector<Recording>> load_sweeps(const std::vector<std::string>& paths, const SweepOptions& options) {
  SweepCollector collector(options, paths.size() > 1);
  for (const std::string& path : paths) {
    TextInput input(path);
    collector.add(input);
  }
  return collector.by_device();
}

std::vector<DeviceSavings> savings_of_files(const std::vector<std::string>& paths, const SweepOptions& options,
                                            const Goal& goal, const std::vector<std::optional<double>>& limits) {
  PublishedTables published;
  SweepCollector collector(options, paths.size() > 1);
  bool any_sweep = false;
  for (const std::string& path : paths) {
    TextInput input(path);
    if (published.read(input)) continue;
    collector.add(input);
    any_sweep = true;
  }
  std::vector<DeviceSavings> devices;
  if (!published.empty()) {
    devices.push_back(study_savings(published.sweeps(given_name(options), options.default_setting), goal, limits));
  }
  for (auto& recordings : any_sweep ? collector.by_device() : std::vector<std::vector<Recording>>{}) {
    devices.push_back(study_savings(with_held_out_models(std::move(recordings), options.gpu), goal, limits));
    devices.back().held_out = true;
  }
  return devices;
}

void require_gpu(const std::string& device, const std::string& expected, std::string_view owner) {
  if (device.empty() || expected.empty() || same_gpu_model(device, expected)) return;
  throw bad_input("the rows are of {}, but {} is for {}", excerpt(device), owner, excerpt(expected));
}

}  // namespace wattune
