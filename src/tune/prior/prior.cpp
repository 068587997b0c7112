#include "tune/prior/prior.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/gpu_name.hpp"
#include "base/log.hpp"
#include "results/results_file.hpp"
#include "store/store.hpp"
#include "tune/taken_run.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostStoredRuns = 100'000;

bool can_guide(const Measurement& run) { return run.ok() && run.time_s && !run.setting.empty(); }

Measurement essentials_of(Measurement run) {
  return {.device = std::move(run.device),
          .workload = std::move(run.workload),
          .setting = std::move(run.setting),
          .time_s = run.time_s,
          .wall_s = run.wall_s,
          .energy_j = run.energy_j,
          .gpus = std::vector<GpuReading>(run.gpus.size() > 1 ? run.gpus.size() : 0),  // a power limit is per GPU
          .origin = run.origin};
}

}  // namespace

PriorSources parse_prior_sources(const std::vector<std::string>& words, bool store_by_default) {
  PriorSources sources{.store = words.empty() && store_by_default};
  for (const std::string& word : words) {
    if (word == "none") {
      if (words.size() > 1) throw bad_input("--prior none cannot be combined with another --prior");
    } else if (word == "store") {
      sources.store = true;
    } else if (std::ranges::count(sources.files, word) == 0) {
      sources.files.push_back(word);
    }
  }
  return sources;
}

Relevance other_workloads_on(std::string device, std::string workload) {
  return [device = std::move(device), workload = std::move(workload)](const std::string& its_device,
                                                                      const std::string& its_workload) {
    return its_workload != workload && (its_device == device || same_gpu_model(its_device, device));
  };
}

void PriorLibrary::add_files(const PriorSources& sources) {
  for (const std::string& path : sources.files) add(load_measurements({path}, sources.columns), true);
}

void PriorLibrary::add_store(const Store& store, const Relevance& relevant, std::size_t most_each) {
  std::vector<Measurement> runs;
  std::map<std::pair<std::string, std::string>, std::size_t> counts;
  const auto wanted = [&](const std::string& device, const std::string& workload, const std::string& role) {
    if (role == kPhaseNames.of(Phase::warm_up) || !relevant(device, workload)) return false;
    return ++counts[{device, workload}] <= most_each;
  };
  store.for_newest_ok(std::min(kMostStoredRuns, 40 * most_each), wanted,
                      [&](Measurement run) { runs.push_back(essentials_of(std::move(run))); });
  add(std::move(runs), false);
}

void PriorLibrary::add(std::vector<Measurement> runs, bool from_file) {
  std::erase_if(runs, [](const Measurement& run) { return !can_guide(run); });
  for (Measurement& run : runs) run = essentials_of(std::move(run));
  for (Recording& recording : group_recordings(std::move(runs))) {
    if (recording.rows.size() > 1) entries_.push_back({std::move(recording), from_file});
  }
}

std::vector<Recording> PriorLibrary::select(const std::string& device, const Relevance& relevant, std::size_t most,
                                            bool wants_same_device) const {
  std::vector<const Recording*> found;
  for (const auto& [recording, from_file] : entries_) {
    const bool unnamed = wants_same_device && from_file && (recording.device.empty() || device.empty());
    if (relevant(unnamed ? device : recording.device, recording.workload)) found.push_back(&recording);
  }
  std::ranges::stable_sort(found, std::greater{}, [](const Recording* recording) { return recording->rows.size(); });
  std::vector<Recording> chosen;
  for (const Recording* recording : found) {
    const auto is_same = [&](const Recording& other) {
      return (wants_same_device || !other.device.empty()) && other.device == recording->device &&
             other.workload == recording->workload;
    };
    if (chosen.size() == most) break;
    if (std::ranges::none_of(chosen, is_same)) chosen.push_back(*recording);
  }
  return chosen;
}

void warn_of_empty_prior() {
  warn("--prior holds no other workload with two settings on this GPU model, so it is not used");
}

std::vector<Measurement> rows_of(const std::vector<Recording>& prior) {
  std::vector<Measurement> rows;
  for (const Recording& recording : prior) {
    for (const auto& [setting, row] : recording.rows) rows.push_back(row);
  }
  return rows;
}

}  // namespace wattune
