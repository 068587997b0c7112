#include "report/page_input.hpp"

#include <algorithm>
#include <numeric>
#include <set>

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

  void add(const Store& store, bool may_have_benchmarks) {
    // Benchmarks are numbered within one store.
    store.for_each_placed(filter_, [&](const std::string& place, Measurement run) {
      add(std::move(run), may_have_benchmarks ? place : "");
    });
    add(Conclusions{store.bests(), store.documents(Document::kProfile)});
    store.for_each_job([&](WatchRecord record) {
      if (add(std::move(record))) store_of_watch_.back() = store.path();
    });
  }

  PageInput finish() {
    std::vector<std::size_t> order(watches_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t one) -> const std::string& { return watches_[one].started_at; });
    for (const std::size_t one : order) {
      WatchRecord& record = input_.watches.emplace_back(std::move(watches_[one]));
      const std::string& store = store_of_watch_[one];
      if (input_.watches.size() <= PageInput::kMostTimelines && !store.empty())
        record.timeline = Store::to_read(store)->timeline_of(record.id);
    }
    return std::move(input_);
  }

 private:
  // The same job may come in several files, such as a store and its copy.
  bool add(WatchRecord record) {
    if (!filter_.matches(record.device, record.workload) || !known_.emplace(record.id, record.started_at).second)
      return false;
    watches_.push_back(std::move(record));
    store_of_watch_.emplace_back();
    return true;
  }

  const StoreFilter& filter_;
  PageInput input_;
  std::vector<WatchRecord> watches_;
  std::vector<std::string> store_of_watch_;  // where its timeline still is
  std::set<std::pair<std::string, std::string>> known_;
  std::map<std::pair<std::string, std::string>, std::size_t> positions_;
  std::size_t runs_ = 0;
  HeldValues held_;
};

}  // namespace

PageInput load_page_input(const std::vector<std::string>& paths, const ColumnChoices& columns,
                          const StoreFilter& filter) {
  PageCollector collector(filter);
  if (paths.empty()) collector.add(Store(), true);
  for (const std::string& path : paths) {
    if (is_a_database(path)) {
      collector.add(*Store::to_read(path), paths.size() == 1);
      continue;
    }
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
