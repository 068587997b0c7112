// The pages of --report.
#include <algorithm>

#include "base/text.hpp"
#include "defaults/defaults_report.hpp"
#include "predict/savings_report.hpp"
#include "report/page.hpp"
#include "report/sweep_view.hpp"

namespace wattune {
namespace {

void check_page_size(std::size_t settings) {
  if (settings > kMostRunsOnPage) throw bad_input("{} settings pass a page's limit of {}", settings, kMostRunsOnPage);
}

std::string basis_of(const TuningResult& result) {
  std::string text = fmt::format("The best of {} that the search tried", counted(result.tried().size(), "setting"));
  if (result.confirming_pairs > 0)
    text += fmt::format(", confirmed against the default in {} of runs", counted(result.confirming_pairs, "pair"));
  return text + (result.finished ? "." : ". The tuning ended early.");
}

SweepView view_of_search(const TuningResult& result, Recording rows) {
  std::erase_if(rows.rows, [](const auto& row) { return !is_timed(row.second); });
  return {.measured = std::move(rows), .answer = result, .basis = basis_of(result)};
}

std::size_t failures_in(const std::vector<Measurement>& runs) {
  return runs.size() - std::ranges::count_if(runs, &Measurement::ok);
}

}  // namespace

Json tuning_page(const TuningResult& result, const std::string& apply) {
  std::vector<Measurement> runs = result.runs;
  // A run that failed may not know its device.
  std::erase_if(runs, std::not_fn(is_timed));
  SweepView view = view_of_search(result, runs.empty() ? Recording{} : group_recordings(runs).front());
  view.spreads = spreads_of(runs);
  view.command = apply;
  view.failed_runs = failures_in(result.runs);
  view.answer.runs.clear();
  return {{"sweeps", Json::array({sweep_view_json(std::move(view))})}};
}

Json replay_page(const std::vector<TuningResult>& results, const std::vector<Recording>& recordings) {
  Json page;
  for (std::size_t i = 0, settings = 0; i < results.size(); ++i) {
    check_page_size(settings += recordings[i].rows.size());
    SweepView view = view_of_search(results[i], recordings[i]);
    view.failed_runs = recordings[i].rows.size() - view.measured.rows.size();
    page["sweeps"].push_back(sweep_view_json(std::move(view)));
  }
  return page;
}

Json bench_page(const BenchPlan& plan, const BenchSource& source, const std::string& device) {
  check_page_size(plan.points.size() * plan.cells());
  Json timings{{"device", device}, {"origin", kOriginNames.of(Origin::measured)}, {"scaling", name_json(plan.threads)}};
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    for (const BenchResult& result : source(point)) timings["results"].push_back(bench_result_json(result));
  }
  return {{"timings", Json::array({std::move(timings)})}};
}

Json profile_page(const PowerProfile& profile) { return {{"profiles", Json::array({profile})}}; }

Json watch_page(const std::vector<WatchRecord>& records) { return {{"watches", records}}; }

Json savings_page(const std::vector<DeviceSavings>& devices) {
  Json list = savings_json(devices)["devices"];
  return {{"savings", std::move(list)}};
}

Json defaults_page(const std::vector<KernelDefaults>& kernels) {
  return {{"defaults", defaults_json(kernels, Rule::wattune)["kernels"]}};
}

}  // namespace wattune
