#include "defaults/share_input.hpp"

#include <filesystem>
#include <set>

#include "base/log.hpp"
#include "results/results_file.hpp"
#include "store/store.hpp"

namespace wattune {

std::vector<KernelShares> load_shares(const std::vector<std::string>& paths, const ColumnChoices& columns,
                                      Objective objective) {
  ShareCollector collector(objective);
  if (paths.empty()) Store().for_each({}, [&](const Measurement& run) { collector.add(run); });
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    TextInput input(path);
    // A pipe, as from <(command), has no real path.
    std::error_code no_path;
    const auto real_path = std::filesystem::canonical(path, no_path);
    if (!no_path && !seen.insert(real_path).second) continue;
    bool unnamed_device = false, unnamed_kernel = false;
    const auto add = [&](Measurement run) {
      unnamed_device = unnamed_device || run.device.empty();
      unnamed_kernel = unnamed_kernel || run.workload.empty();
      if (run.device.empty()) run.device = path;
      collector.add(run);
    };
    read_results(input, add, columns);
    if (unnamed_device) warn("{} names no device, so it counts as a device of its own", path);
    if (unnamed_kernel)
      warn("{} names no kernel, so it is pooled with other such files; `wattune import --workload` names it", path);
  }
  return collector.finish();
}

}  // namespace wattune
