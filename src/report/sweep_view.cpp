#include "report/sweep_view.hpp"

#include <algorithm>
#include <set>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "report/passed_over.hpp"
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

// The rows that look best, each as its position and the reason why it was not chosen.
Json passed_over_json(const SweepView& view, const std::map<const Measurement*, std::size_t>& positions) {
  constexpr std::size_t kMostExplained = 200;
  const auto& rows = view.measured.rows;
  const TuningResult& answer = view.answer;
  Json reasons = Json::array();
  if (!rows.contains(answer.best)) return reasons;
  const bool has_default = answer.default_setting && rows.contains(*answer.default_setting);
  const Measurement* at_default = has_default ? &rows.at(*answer.default_setting) : nullptr;
  std::vector<const Measurement*> ranked;
  ranked.reserve(rows.size());
  for (const auto& [setting, row] : rows) ranked.push_back(&row);
  std::ranges::sort(ranked, {},
                    [](const Measurement* row) { return std::pair(row->energy_j.value_or(INFINITY), row->time_s); });
  for (const Measurement* row : std::span(ranked).first(std::min(ranked.size(), kMostExplained))) {
    const std::string reason = why_passed_over(*row, rows.at(answer.best), at_default, answer);
    if (!reason.empty()) reasons.push_back({positions.at(row), reason});
  }
  return reasons;
}

}  // namespace

std::map<Setting, Spread> spreads_of(const std::vector<Measurement>& timed_runs) {
  std::map<Setting, std::pair<std::vector<double>, std::vector<double>>> values;
  for (const Measurement& run : timed_runs) {
    if (run.counters.contains(kWarmUp)) continue;
    auto& [times, energies] = values[run.setting];
    times.push_back(run.time_s.value());
    if (run.energy_j) energies.push_back(*run.energy_j);
  }
  std::map<Setting, Spread> spreads;
  for (const auto& [setting, both] : values) {
    const auto& [times, energies] = both;
    if (times.size() < 3) continue;
    spreads[setting] = {times.size(), interval_of_mean(times),
                        energies.size() == times.size() ? std::optional(interval_of_mean(energies)) : std::nullopt};
  }
  return spreads;
}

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
  Json spreads = Json::array();
  for (const auto& [setting, spread] : view.spreads) {
    // The host's share of the energy varies with the time, and at worst in step with the GPU's.
    const auto energy_j = spread.energy_j ? Json(*spread.energy_j + answer.goal.host_power_w * spread.time_s) : Json();
    if (measured.rows.contains(setting))
      spreads.push_back({position_of(setting), spread.runs, spread.time_s, energy_j});
  }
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
          {"spreads", std::move(spreads)},
          {"passed_over", passed_over_json(view, positions)},
          {"default", position_of(answer.default_setting)},
          {"pick", position_of(answer.best)}};
}

}  // namespace wattune
