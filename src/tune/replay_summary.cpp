#include "tune/replay_summary.hpp"

#include "base/statistics.hpp"

namespace wattune {

std::vector<ReplaySummary> summarise_replay(std::vector<Recording> recordings, const std::vector<TuningResult>& results,
                                            const Goal& goal) {
  struct Group {
    std::vector<Recording> recordings;
    std::vector<double> savings, oracle_savings;
  };
  std::map<std::string, Group> by_device;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].energy_saving || !results[i].oracle_saving) continue;
    Group& group = by_device[results[i].device];
    group.recordings.push_back(std::move(recordings[i]));
    group.savings.push_back(*results[i].energy_saving);
    group.oracle_savings.push_back(*results[i].oracle_saving);
  }
  std::vector<ReplaySummary> summaries;
  for (const auto& [device, group] : by_device) {
    summaries.push_back({device, group.savings.size(), mean(group.savings), mean(group.oracle_savings),
                         best_fixed_setting(group.recordings, goal)});
  }
  return summaries;
}

}  // namespace wattune
