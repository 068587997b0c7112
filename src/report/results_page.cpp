#include "report/results_page.hpp"

#include <algorithm>

#include "report/job_tables.hpp"
#include "report/page.hpp"
#include "report/savings_calendar.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostOwnersOnPage = 1000;

// Cells that are `compared` get a speed-up against the first at their setting.
Json timings_json(const std::vector<RunList>& cells, bool compared) {
  Json results = Json::array();
  Origin origin = Origin::measured;
  std::map<Setting, BenchResult> first_at;
  for (const RunList& runs : cells) {
    BenchResult result = summarise_runs(runs);
    result.command = runs.front().workload;
    const auto [first, is_first] = first_at.try_emplace(result.setting, result);
    if (compared) result.speedup = compare(is_first ? result : first->second, result, &BenchResult::time_s);
    results.push_back(bench_result_json(result));
    origin = std::max(origin, least_direct_origin(runs));
  }
  const Measurement& sample = cells.front().front();
  return {{"device", sample.device},
          {"taken_at", compared ? sample.taken_at : ""},
          {"origin", kOriginNames.of(origin)},
          {"results", std::move(results)}};
}

void add_timed_cells(const RunList& runs, std::vector<RunList>& cells) {
  std::map<Setting, RunList> by_setting;
  for (const Measurement& run : runs) {
    if (is_timed(run)) by_setting[run.setting].push_back(run);
  }
  for (auto& [setting, cell] : by_setting) cells.push_back(std::move(cell));
}

// As `wattune defaults` picks them when it is given no options.
Json portable_defaults(const std::vector<RunList>& workloads) {
  ShareCollector collector(Objective::time);
  for (const RunList& runs : workloads) {
    for (const Measurement& run : runs) collector.add(run);
  }
  std::vector<KernelDefaults> kernels;
  for (const KernelShares& kernel : collector.finish()) {
    if (kernel.devices.size() > 1) kernels.push_back(pick_defaults(kernel, Rule::wattune, 3));
  }
  return defaults_page(kernels)["defaults"];
}

}  // namespace

Json results_page(const PageInput& input, const PageQuestion& question) {
  std::vector<SweepView> views;
  std::map<std::string, std::vector<RunList>> unswept;
  for (const RunList& runs : input.workloads) {
    auto view = answer_from_runs(runs, input.bests, question);
    if (view) views.push_back(std::move(*view));
    if (!view) add_timed_cells(runs, unswept[runs.front().device]);
  }
  // What was tuned is the firmest answer, so the page opens with it.
  std::stable_partition(views.begin(), views.end(), [](const SweepView& view) { return !view.command.empty(); });

  Json page{{"savings", savings_of_views(views, question.goal)},
            {"defaults", portable_defaults(input.workloads)},
            {"profiles", input.profiles}};
  if (!input.watches.empty()) {
    const auto shown = static_cast<std::ptrdiff_t>(std::min(input.watches.size(), PageInput::kMostTimelines));
    page.update(watch_page({input.watches.begin(), input.watches.begin() + shown}));
    page["calendar"] = savings_calendar(input.watches);
    page["owners"] = totals_by_owner(input.watches, kMostOwnersOnPage);
  }
  for (SweepView& view : views) page["sweeps"].push_back(sweep_view_json(std::move(view)));
  for (auto study = input.benchmarks.rbegin(); study != input.benchmarks.rend(); ++study) {
    std::vector<RunList> cells;
    for (const auto& [place, runs] : study->second) cells.push_back(runs);
    page["timings"].push_back(timings_json(cells, true));
  }
  for (const auto& [device, cells] : unswept) {
    if (!cells.empty()) page["timings"].push_back(timings_json(cells, false));
  }
  return std::all_of(page.begin(), page.end(), [](const Json& part) { return part.empty(); }) ? Json() : page;
}

}  // namespace wattune
