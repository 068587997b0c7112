#include "tune/tuning_report.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/recording.hpp"
#include "base/units.hpp"
#include "text/text_table.hpp"
#include "tune/baselines.hpp"
#include "tune/parameter_report.hpp"
#include "tune/verdict_json.hpp"

namespace wattune {
namespace {

std::string with_interval(std::optional<double> value, const std::optional<Estimate>& interval) {
  if (!interval) return percent_text(value);
  const bool is_even = std::abs(interval->low + interval->high - 2 * interval->value) < 0.2 * interval->error() + 5e-4;
  return is_even ? fmt::format("{} ± {}", percent_text(value), percent_text(interval->error()))
                 : fmt::format("{} ({} to {})", percent_text(value), percent_text(interval->low),
                               percent_text(interval->high));
}

Json interval_json(const std::optional<Estimate>& interval) {
  return interval ? Json{{"low", interval->low}, {"high", interval->high}} : Json();
}

std::string caveats_text(const TuningResult& result) {
  std::string text;
  for (const Rejection& rejection : result.rejected)
    text += fmt::format("Rejected       {}: {}.\n", printable(to_text(rejection.setting)), printable(rejection.reason));
  if (!result.inconclusive.empty() && result.finished) text += fmt::format("Inconclusive   {}.\n", result.inconclusive);
  if (result.kept_earlier_best)
    text += "The result of an earlier tuning stays in the store, and `run` goes on using it.\n";
  return text;
}

std::string remark_on(const Measurement& row, std::optional<double> slowdown, const TuningResult& result,
                      const Goal& goal) {
  if (!row.ok()) return kStatusNames.of(row.status);
  if (row.setting == result.default_setting) return row.setting == result.best ? "default, best" : "default";
  if (row.setting == result.best) return "best";
  if (std::ranges::count(result.rejected, row.setting, &Rejection::setting) > 0) return "rejected";
  return slowdown && !goal.allows(*slowdown) ? "too slow" : "";
}

std::string trials_table(const TuningResult& result, const Goal& goal) {
  if (result.runs.empty()) return "";
  const auto rows = group_recordings(result.runs).front().rows;
  const auto at_default = result.default_setting ? rows.find(*result.default_setting) : rows.end();
  TextTable table({"setting", "runs>", "time>", "GPU energy>", "slowdown>", "saving>", ""});
  for (const Setting& setting : result.tried()) {
    const Measurement& row = rows.at(setting);
    const bool compared = row.ok() && at_default != rows.end() && at_default->second.ok();
    const auto slowdown = compared ? std::optional(slowdown_of(row, at_default->second)) : std::nullopt;
    const auto runs =
        std::count_if(result.runs.begin(), result.runs.end(), [&](auto& run) { return run.setting == setting; });
    table.add({to_text(setting), std::to_string(runs), row.ok() ? duration_text(row.time_s) : "",
               row.ok() ? energy_text(row.energy_j) : "", compared ? percent_text(slowdown) : "",
               compared ? percent_text(saving_of(row, at_default->second, goal)) : "",
               remark_on(row, slowdown, result, goal)});
  }
  return table.text();
}

std::string summary_text(const ReplaySummary& summary) {
  return fmt::format(
      "Mean energy saving over {}{} (replayed): {}\n  the oracle, which knows every row: {}\n"
      "  the best fixed setting, {}: {}\n",
      counted(summary.workloads, "workload"), summary.device.empty() ? "" : " on " + printable(summary.device),
      percent_text(summary.mean_saving), percent_text(summary.oracle_saving),
      printable(to_text(summary.best_fixed.setting)), percent_text(summary.best_fixed.saving));
}

}  // namespace

std::string tuning_answer(const TuningResult& result) {
  if (result.best == result.default_setting) {
    const std::string text = result.finished && result.inconclusive.empty()
                                 ? fmt::format("No setting is clearly better than the default ({}). Keep it.\n",
                                               printable(setting_text(result.best)))
                                 : "No setting has been confirmed.\n";
    return text + caveats_text(result);
  }
  std::string text = fmt::format("Best setting   {}\n", printable(to_text(result.best)));
  if (result.best_time_s) text += fmt::format("Time           {}\n", duration_text(result.best_time_s));
  if (result.best_energy_j) text += fmt::format("GPU energy     {}\n", energy_text(result.best_energy_j));
  if (result.energy_saving)
    text += fmt::format("Energy saving  {}\n", with_interval(result.energy_saving, result.saving_interval));
  if (result.slowdown)
    text += fmt::format("Slowdown       {}\n", with_interval(result.slowdown, result.slowdown_interval));
  if (const auto& whole = result.whole_run_saving) {
    text += fmt::format("Those two leave out the job's start-up. With it, this run saves {}.\n",
                        with_interval(whole->value, whole));
  }
  if (result.break_even_host_w && result.energy_saving > 0) {
    text += fmt::format("The saving is lost if the rest of the machine draws more than {}.\n",
                        power_text(result.break_even_host_w));
  }
  if (result.confirming_pairs > 0) {
    text += fmt::format("Confirmed in {} of runs, alternating with the default. The intervals are for 95%.\n",
                        counted(result.confirming_pairs, "pair"));
  }
  return text + caveats_text(result);
}

std::string tuning_title(const TuningResult& result) {
  constexpr Names<Origin, 3> kMarks{"", {"", " (replayed)", " (simulated, no real GPU was used)"}};
  const bool names_device = !result.device.empty() && result.device != "none";
  return fmt::format("Tuned {}{}{} for {}:\n\n", printable(result.workload),
                     names_device ? " on " + printable(result.device) : "", kMarks.of(result.origin),
                     result.goal.text());
}

std::string tuning_text(const TuningResult& result) {
  if (result.best_time_s) return parameter_tuning_text(result);
  return tuning_title(result) + trials_table(result, result.goal) + "\n" + tuning_answer(result);
}

std::string replay_text(const std::vector<TuningResult>& results, const std::vector<ReplaySummary>& summaries) {
  std::string text;
  if (results.size() == 1 || results.back().best_time_s) {
    for (const TuningResult& result : results) text += (text.empty() ? "" : "\n") + tuning_text(result);
  } else {
    TextTable table({"workload", "best setting", "tried>", "slowdown>", "saving>", "oracle>"});
    for (const TuningResult& result : results) {
      table.add({summaries.size() > 1 ? result.device + ": " + result.workload : result.workload, to_text(result.best),
                 std::to_string(result.tried().size()), percent_text(result.slowdown),
                 percent_text(result.energy_saving), percent_text(result.oracle_saving)});
    }
    text = fmt::format("Replayed the search for {}:\n\n{}", results.front().goal.text(), table.text());
  }
  for (const ReplaySummary& summary : summaries) text += "\n" + summary_text(summary);
  return text;
}

Json tuning_json(const std::vector<TuningResult>& results) {
  Json json = results.front().goal;
  json["results"] = Json::array();
  for (const TuningResult& result : results) {
    json["results"].push_back(
        {{"device", name_json(result.device)},
         {"workload", result.workload},
         {"origin", kOriginNames.of(result.origin)},
         {"default", result.default_setting},
         {"best", result.best},
         {"tried", result.tried()},
         {"energy_saving", result.energy_saving},
         {"energy_saving_error", result.energy_saving_error},
         {"slowdown", result.slowdown},
         {"slowdown_error", result.slowdown_error},
         {"energy_saving_interval", interval_json(result.saving_interval)},
         {"slowdown_interval", interval_json(result.slowdown_interval)},
         {"whole_run_energy_saving",
          result.whole_run_saving ? Json(result.whole_run_saving->value) : Json(result.energy_saving)},
         {"break_even_host_w", result.break_even_host_w},
         {"rejected", result.rejected},
         {"inconclusive", name_json(result.inconclusive)},
         {"oracle_saving", result.oracle_saving},
         {"runs", result.total_runs},
         {"finished", result.finished}});
    if (result.best_time_s) json["results"].back().update(parameter_tuning_json(result));
  }
  return json;
}

Json replay_summary_json(const std::vector<ReplaySummary>& summaries) {
  Json json = Json::array();
  for (const ReplaySummary& summary : summaries) {
    json.push_back({{"device", name_json(summary.device)},
                    {"workloads", summary.workloads},
                    {"mean_saving", summary.mean_saving},
                    {"oracle_saving", summary.oracle_saving},
                    {"best_fixed", {{"setting", summary.best_fixed.setting}, {"saving", summary.best_fixed.saving}}}});
  }
  return json;
}

}  // namespace wattune
