#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "defaults/shares.hpp"
#include "report/results_page.hpp"
#include "tune/parameter_choice.hpp"

namespace wattune {
namespace {

const Best* newest_best(const Recording& recording, const std::vector<Best>& bests, const PageQuestion& question) {
  const Best* newest = nullptr;
  for (const Best& best : bests) {
    if (best.device != recording.device || best.job.workload() != recording.workload) continue;
    if (question.goal_is_given && best.goal.text() != question.goal.text()) continue;
    if (newest == nullptr || best.tuned_at > newest->tuned_at) newest = &best;
  }
  return question.default_setting.empty() ? newest : nullptr;
}

// The highest knobs among the rows that agree with `chosen`. Parameters have no highest, so it must settle them.
std::optional<Setting> default_among(const Recording& recording, const Setting& chosen) {
  const Setting* found = nullptr;
  for (const auto& row : recording.rows) {
    const Setting& setting = row.first;
    const auto differs = [&](const auto& one) {
      return setting.contains(one.first) && setting.at(one.first) != one.second;
    };
    if (std::ranges::any_of(chosen, differs)) continue;
    if (found != nullptr && setting_key(*found) != setting_key(setting)) return std::nullopt;
    if (found == nullptr || setting.size() >= found->size()) found = &setting;
  }
  if (found != nullptr) return *found;
  warn("{} has no row at the default setting {}", excerpt(recording.workload), to_text(chosen));
  return std::nullopt;
}

void take_stored(SweepView& view, const Best& best) {
  TuningResult& answer = view.answer;
  if (!best.default_setting.empty()) answer.default_setting = best.default_setting;
  answer.best = best.changes;
  answer.best.insert(best.default_setting.begin(), best.default_setting.end());
  answer.goal = best.goal;
  answer.energy_saving = best.energy_saving;
  answer.slowdown = best.slowdown;
  answer.energy_saving_error = best.energy_saving_error;
  answer.slowdown_error = best.slowdown_error;
  for (const auto& [setting, reason] : best.rejected) answer.rejected.push_back({setting, reason});
  view.basis = fmt::format("This is the setting that `tune` stored on {:.10}.", best.tuned_at);
}

void take_best_row(SweepView& view, const PageQuestion& question) {
  TuningResult& answer = view.answer;
  answer.default_setting = default_among(view.measured, question.default_setting);
  view.measured.default_setting = answer.default_setting;
  answer.goal = question.goal;
  view.basis = "This is the best of the measured settings. It is not confirmed by further runs.";
  if (ranked_rows(view.measured, answer.goal).empty()) {
    answer.goal.objective = Objective::time;
    view.basis += " Energy is unknown, so time decides.";
  }
  conclude(answer, view.measured, answer.goal);
}

}  // namespace

std::optional<SweepView> answer_from_runs(const RunList& runs, const std::vector<Best>& bests,
                                          const PageQuestion& question) {
  RunList comparable;
  // A run that names no setting, as from `measure`, has no place among those that do.
  std::ranges::copy_if(runs, std::back_inserter(comparable),
                       [](const Measurement& run) { return is_timed(run) && !run.setting.empty(); });
  if (comparable.empty()) return std::nullopt;
  auto spreads = spreads_of(comparable);
  SweepView view{.measured = std::move(group_recordings(std::move(comparable)).front()),
                 .answer = {runs.front().device, runs.front().workload, least_direct_origin(runs)},
                 .failed_runs = runs.size() - std::ranges::count_if(runs, &Measurement::ok),
                 .spreads = std::move(spreads)};
  if (const Best* best = newest_best(view.measured, bests, question)) {
    take_stored(view, *best);
    view.command = question.command_for(*best);
  } else if (view.measured.rows.size() > 1) {
    take_best_row(view, question);
  } else {
    return std::nullopt;
  }
  return view;
}

}  // namespace wattune
