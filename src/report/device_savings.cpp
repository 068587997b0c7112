#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "defaults/shares.hpp"
#include "predict/prediction.hpp"
#include "report/page.hpp"
#include "report/results_page.hpp"

namespace wattune {
namespace {

// A forecast fits a model for each workload, so its cost goes with workloads times rows. This is for the whole page.
constexpr std::size_t kMostRowsFitted = 200'000;

bool is_metered_knob_sweep(const SweepView& view) {
  const auto& rows = view.measured.rows;
  const auto& at_default = view.answer.default_setting;
  if (!at_default || rows.size() < 2 || !rows.contains(*at_default) || !rows.at(*at_default).energy_j) return false;
  const std::string parameters = setting_key(*at_default);
  return std::ranges::all_of(rows, [&](const auto& row) { return setting_key(row.first) == parameters; });
}

std::vector<Forecast> affordable_forecasts(const std::vector<Recording>& recordings, std::size_t& budget) {
  std::size_t cost = 0;
  for (const Recording& recording : recordings) cost += recording.rows.size() * recordings.size();
  try {
    if (cost > budget) throw bad_input("they are too many; `wattune savings` has no such limit");
    budget -= cost;
    return held_out_forecasts(recordings, {});
  } catch (const Error& error) {
    note("No predictions for the sweeps of '{}': {}.", excerpt(recordings.front().device), error.what());
    return std::vector<Forecast>(recordings.size());
  }
}

Json savings_of_device(const std::vector<SweepView*>& views, const Goal& goal, std::size_t& budget) {
  std::vector<Recording> recordings;
  Origin origin = Origin::measured;
  for (const SweepView* view : views) {
    recordings.emplace_back(view->measured).default_setting = view->answer.default_setting;
    origin = std::max(origin, view->answer.origin);
  }
  const std::vector<Forecast> forecasts = affordable_forecasts(recordings, budget);
  std::vector<ModelledSweep> sweeps;
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i]->predicted = recording_of(forecasts[i], recordings[i].default_setting.value());
    sweeps.push_back({std::move(recordings[i]), views[i]->predicted});
  }
  DeviceSavings savings = study_savings(std::move(sweeps), goal, {});
  savings.held_out = true;
  Json json = savings_page({savings})["savings"][0];
  json["origin"] = kOriginNames.of(origin);
  return json;
}

}  // namespace

Json savings_of_views(std::vector<SweepView>& views, const Goal& goal) {
  std::map<std::pair<std::string, Setting>, std::vector<SweepView*>> alike;
  for (SweepView& view : views) {
    if (is_metered_knob_sweep(view)) alike[{view.answer.device, view.answer.default_setting.value()}].push_back(&view);
  }
  Json devices = Json::array();
  std::size_t budget = kMostRowsFitted;
  for (const auto& [key, group] : alike) {
    if (group.size() > 1) devices.push_back(savings_of_device(group, goal, budget));
  }
  return devices;
}

}  // namespace wattune
