#include "workflow/replay.hpp"

#include <algorithm>
#include <set>

#include "core/gpu_name.hpp"
#include "formats/results_file.hpp"
#include "runner/replay_runner.hpp"
#include "search/knob_search.hpp"
#include "search/other_workloads.hpp"
#include "store/store.hpp"
#include "study/baselines.hpp"

namespace wattune {
namespace {

TuningResult replay_tuning(const Recording& recording, const TuningPlan& plan, std::vector<Recording> prior) {
  KnobSearch search(
      {recording.settings(), recording.default_setting.value(), plan.goal, plan.budget, plan.seed, std::move(prior)});
  ReplayRunner runner(recording);
  TuningResult result{recording.device, recording.workload, Origin::recorded, recording.default_setting};
  Recording seen{.default_setting = recording.default_setting};
  while (const auto setting = search.ask()) {
    result.runs.push_back(runner.run({*setting}));
    search.tell(result.runs.back());
    seen.rows.emplace(*setting, result.runs.back());
  }
  const Measurement& best = *best_row(seen, plan.goal);
  result.best = best.setting;
  result.total_runs = result.runs.size();
  result.energy_saving = saving_of(best, recording.at_default(), plan.goal);
  result.slowdown = slowdown_of(best, recording.at_default());
  result.oracle_saving = saving_of(*best_row(recording, plan.goal), recording.at_default(), plan.goal);
  return result;
}

}  // namespace

std::vector<Recording> recordings_to_replay(const std::string& path, const std::string& workload,
                                            const Setting& chosen_default, const Goal& goal) {
  std::vector<Recording> recordings = group_recordings(load_measurements({path}));
  const auto is_unwanted = [&](const Recording& recording) {
    return !workload.empty() && recording.workload != workload;
  };
  if (std::all_of(recordings.begin(), recordings.end(), is_unwanted)) {
    throw bad_input("{} has no workload '{}'; its first is '{}'", path, excerpt(workload),
                    excerpt(recordings[0].workload));
  }
  assign_defaults(recordings, chosen_default, workload);
  if (recordings.empty())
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
  return recordings;
}

std::vector<TuningResult> replay_tunings(const std::vector<Recording>& recordings, const TuningPlan& plan) {
  PriorLibrary library;
  library.add_files(plan.prior.files);
  if (plan.prior.store) {
    std::set<std::string> devices;
    for (const Recording& recording : recordings) devices.insert(recording.device);
    library.add_store(Store(), [&](const std::string& device, const std::string&) {
      return std::ranges::any_of(devices,
                                 [&](const auto& own) { return own == device || same_gpu_model(own, device); });
    });
  }
  std::vector<TuningResult> results;
  bool guided = false;
  for (const Recording& recording : recordings) {
    const Relevance relevant = other_workloads_on(recording.device, recording.workload);
    std::vector<Recording> prior = library.select(recording.device, relevant, kMostPriorWorkloads);
    guided = guided || !prior.empty();
    results.push_back(replay_tuning(recording, plan, std::move(prior)));
  }
  if (!guided && (plan.prior.store || !plan.prior.files.empty())) warn_of_empty_prior();
  return results;
}

}  // namespace wattune
