#include "report/page_input.hpp"

#include <algorithm>

#include "base/held_values.hpp"
#include "base/text.hpp"
#include "report/page.hpp"
#include "results/results_file.hpp"

namespace wattune {
namespace {

class PageCollector {
 public:
  explicit PageCollector(const StoreFilter& filter) : filter_(filter) {}

  void add(Measurement run, const std::string& place = "") {
    const auto parts = split(place, '/');
    if (run.counters.contains(kWarmUp)) return;
    if (!filter_.matches(run.device, run.workload) || run.status == Status::interrupted) return;
    if (++runs_ > kMostRunsOnPage)
      throw bad_input("a page takes at most {} runs; choose some with --device or --workload", kMostRunsOnPage);
    held_.add(values_in(run), "the page's input");
    if (parts.size() == 3) {
      const auto number = [&](std::size_t i) { return std::stoul(std::string(parts[i])); };
      input_.benchmarks[number(0)][{number(1), number(2)}].push_back(run);
      // A benchmark over knobs alone is a sweep too. Other parameters may change the amount of work.
      const auto names_knob = [](const auto& entry) { return is_knob(entry.first); };
      if (run.setting.empty() || !std::ranges::all_of(run.setting, names_knob)) return;
    }
    const auto [entry, is_new] = positions_.try_emplace({run.device, run.workload}, input_.workloads.size());
    if (is_new) input_.workloads.emplace_back();
    input_.workloads[entry->second].push_back(std::move(run));
  }

  void add(const Conclusions& conclusions) {
    for (const Best& best : conclusions.bests) {
      if (filter_.matches(best.device, best.job.workload())) input_.bests.push_back(best);
    }
    for (const Document& document : conclusions.documents) {
      if (document.kind == Document::kWatch) add(parse_json(document.record).get<WatchRecord>());
      if (document.kind != Document::kProfile) continue;
      auto profile = parse_json(document.record).get<PowerProfile>();
      if (filter_.matches(profile.device, profile.workload)) input_.profiles.push_back(std::move(profile));
    }
  }

  PageInput finish() {
    std::ranges::reverse(input_.watches);
    return std::move(input_);
  }

 private:
  void add(const WatchRecord& record) {
    if (!filter_.matches(record.device, record.workload)) return;
    std::vector<WatchRecord>& watches = input_.watches;
    // They mostly come oldest first, so they are gathered in that order.
    watches.insert(std::ranges::upper_bound(watches, record.started_at, {}, &WatchRecord::started_at), record);
    if (watches.size() <= PageInput::kMostTimelines) return;
    watches[watches.size() - 1 - PageInput::kMostTimelines].timeline = std::vector<TimelinePoint>();
  }

  const StoreFilter& filter_;
  PageInput input_;
  std::map<std::pair<std::string, std::string>, std::size_t> positions_;
  std::size_t runs_ = 0;
  HeldValues held_;
};

}  // namespace

PageInput load_page_input(const std::vector<std::string>& paths, const ColumnChoices& columns,
                          const StoreFilter& filter) {
  PageCollector collector(filter);
  if (paths.empty()) {
    const Store store;
    store.for_each_placed(filter,
                          [&](const std::string& place, Measurement run) { collector.add(std::move(run), place); });
    collector.add(Conclusions{store.bests(), store.documents()});
  }
  for (const std::string& path : paths) {
    TextInput input(path);
    const auto add = [&](Measurement run) {
      // Files that name no device need not be of the same one.
      if (run.device.empty() && paths.size() > 1) run.device = path;
      collector.add(std::move(run));
    };
    collector.add(read_results(input, add, columns));
  }
  return collector.finish();
}

Origin least_direct_origin(const RunList& runs) {
  return std::ranges::max_element(runs, {}, &Measurement::origin)->origin;
}

}  // namespace wattune
