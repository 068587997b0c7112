#include "rerun/replay.hpp"

#include <algorithm>
#include <set>

#include "base/gpu_name.hpp"
#include "base/log.hpp"
#include "rerun/parameter_tuning.hpp"
#include "rerun/replay_runner.hpp"
#include "results/results_file.hpp"
#include "store/store.hpp"
#include "tune/baselines.hpp"
#include "tune/search/knob_search.hpp"
#include "tune/search/other_workloads.hpp"

namespace wattune {
namespace {

TuningResult replay_tuning(const Recording& recording, const TuningPlan& plan, std::vector<Recording> prior) {
  TuningResult result = replay_on(recording, knob_tuning(TuningProblem::Kind::replay, recording.settings(),
                                                         recording.default_setting.value(), plan, std::move(prior)));
  result.oracle_saving = saving_of(*best_row(recording, plan.goal), recording.at_default(), plan.goal);
  return result;
}

// Parameters that never change do not make a sweep of knobs anything else.
bool varies_parameters(const Recording& recording) {
  const std::string first = setting_key(recording.rows.begin()->first);
  return std::ranges::any_of(recording.rows, [&](const auto& row) { return setting_key(row.first) != first; });
}

// Such a recording has a default only if the user names one.
bool assign_parameter_default(Recording& recording, Setting chosen) {
  if (chosen.empty()) return true;
  const Space space = Space::listing(recording.settings());
  recording.default_setting = chosen = space.completed(std::move(chosen));
  if (recording.rows.contains(chosen) && recording.at_default().ok()) return true;
  warn("skipping {}: it has no row at the default setting {}", recording.workload, to_text(chosen));
  return false;
}

}  // namespace

std::vector<Recording> recordings_to_replay(const std::string& path, const ColumnChoices& columns,
                                            const std::string& workload, const Setting& chosen_default,
                                            const Goal& goal) {
  std::vector<Recording> recordings = group_recordings(load_measurements({path}, columns));
  const auto is_unwanted = [&](const Recording& recording) {
    return !workload.empty() && recording.workload != workload;
  };
  if (std::all_of(recordings.begin(), recordings.end(), is_unwanted)) {
    throw bad_input("{} has no workload '{}'; its first is '{}'", path, excerpt(workload),
                    excerpt(recordings[0].workload));
  }
  std::vector<Recording> spaces;
  std::erase_if(recordings, [&](Recording& recording) {
    if (!varies_parameters(recording)) return false;
    if (!is_unwanted(recording) && assign_parameter_default(recording, chosen_default))
      spaces.push_back(std::move(recording));
    return true;
  });
  assign_defaults(recordings, chosen_default, workload);
  if (recordings.empty() && spaces.empty())
    throw bad_input("{}: no workload has a row at the default setting; name it with --default", path);
  for (const Recording& recording : recordings) {
    if (recording.default_setting.value().empty()) {
      throw bad_input("{} has nothing to tune: it needs a column core_mhz, mem_mhz or power_limit_w", path);
    }
    for (const auto& [setting, row] : recording.rows) {
      if (row.ok() && !row.time_s) {
        throw bad_input("{}: {} has counters but no time at {}", path, excerpt(recording.workload), to_text(setting));
      }
    }
    if (!is_usable(recording.at_default(), goal)) {
      throw bad_input("{}: {} has no energy at the default setting; use --objective time", path,
                      excerpt(recording.workload));
    }
  }
  std::ranges::move(spaces, std::back_inserter(recordings));
  return recordings;
}

std::vector<TuningResult> replay_tunings(const std::vector<Recording>& recordings, const TuningPlan& plan) {
  PriorLibrary library;
  library.add_files(plan.prior);
  const bool any_parameters = std::ranges::any_of(recordings, varies_parameters);
  if (plan.prior.store) {
    std::set<std::string> devices;
    for (const Recording& recording : recordings) devices.insert(recording.device);
    const auto relevant = [&](const std::string& device, const std::string&) {
      return any_parameters || std::ranges::any_of(devices, [&](const auto& own) {
               return own == device || same_gpu_model(own, device);
             });
    };
    library.add_store(Store(), relevant, any_parameters ? kMostStoredSettingsEach : kMostStoredKnobRunsEach);
  }
  std::vector<TuningResult> results;
  bool guided = any_parameters;
  for (const Recording& recording : recordings) {
    if (varies_parameters(recording)) {
      results.push_back(replay_parameters(recording, plan, library));
      continue;
    }
    if (plan.strategy != Strategy::guided) throw bad_input("--strategy applies only to a program's parameters");
    const Relevance relevant = other_workloads_on(recording.device, recording.workload);
    std::vector<Recording> prior = library.select(recording.device, relevant, kMostPriorWorkloads, true);
    guided = guided || !prior.empty();
    results.push_back(replay_tuning(recording, plan, std::move(prior)));
  }
  if (!guided && (plan.prior.store || !plan.prior.files.empty())) warn_of_empty_prior();
  return results;
}

}  // namespace wattune
