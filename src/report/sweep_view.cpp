#include "report/sweep_view.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "tune/parameter_choice.hpp"

namespace wattune {
namespace {

std::vector<std::string> names_that_vary(const Recording& recording) {
  std::set<std::string> names;
  for (const auto& [setting, row] : recording.rows) {
    const Setting& first = recording.rows.begin()->first;
    for (const auto& [name, value] : setting) {
      if (!first.contains(name) || first.at(name) != value) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::string command_setting_knobs(const TuningResult& answer, const std::vector<std::string>& varying) {
  Setting knobs = answer.best;
  std::erase_if(knobs, [&](const auto& one) { return !is_knob(one.first) || !std::ranges::count(varying, one.first); });
  return knobs.empty() ? "" : shell_line({"wattune", "run", "--set", to_text(knobs)}) + " -- COMMAND";
}

Json answer_json(const SweepView& view, const std::vector<std::string>& varying) {
  const TuningResult& answer = view.answer;
  const bool is_default = answer.best == answer.default_setting;
  const std::string command = view.command.empty() ? command_setting_knobs(answer, varying) : view.command;
  return {{"setting", answer.best},
          {"default", answer.default_setting},
          {"is_default", is_default},
          {"goal", answer.goal.text()},
          {"saving", answer.energy_saving},
          {"saving_error", answer.energy_saving_error},
          {"slowdown", answer.slowdown},
          {"slowdown_error", answer.slowdown_error},
          {"basis", view.basis},
          {"command", name_json(is_default ? "" : command)}};
}

// An array, because field names would be most of a large page.
Json compact_row(const Measurement& row, const std::vector<std::string>& names, const Recording& predicted) {
  Json values = Json::array();
  for (const std::string& name : names)
    values.push_back(row.setting.contains(name) ? Json(row.setting.at(name)) : Json());
  Json json = Json::array({std::move(values), row.time_s, row.energy_j, row.power_w});
  if (const auto forecast = predicted.rows.find(row.setting); forecast != predicted.rows.end()) {
    json.push_back(forecast->second.time_s);
    json.push_back(forecast->second.power_w);
  }
  return json;
}

}  // namespace

Json sweep_view_json(SweepView view) {
  Recording& measured = view.measured;
  const TuningResult& answer = view.answer;
  const std::vector<std::string> names = names_that_vary(measured);
  std::map<const Measurement*, std::size_t> positions;
  Json rows = Json::array(), front = Json::array(), tried = Json::array();
  for (auto& [setting, row] : measured.rows) {
    if (row.energy_j) row.energy_j = answer.goal.energy_j(row);
    positions.emplace(&row, rows.size());
    rows.push_back(compact_row(row, names, view.predicted));
  }
  const auto position_of = [&](const std::optional<Setting>& setting) {
    return setting && measured.rows.contains(*setting) ? Json(positions.at(&measured.rows.at(*setting))) : Json();
  };
  for (const Measurement* row : time_energy_front(measured)) front.push_back(positions.at(row));
  for (const Measurement& run : answer.runs) {
    if (is_timed(run)) tried.push_back(position_of(run.setting));
  }
  return {{"device", answer.device},
          {"workload", answer.workload},
          {"origin", kOriginNames.of(answer.origin)},
          {"goal", answer.goal},
          {"answer", answer_json(view, names)},
          {"failed_runs", view.failed_runs},
          {"names", names},
          {"rows", std::move(rows)},
          {"front", std::move(front)},
          {"tried", std::move(tried)},
          {"default", position_of(answer.default_setting)},
          {"pick", position_of(answer.best)}};
}

}  // namespace wattune
