// What the controller asks for when the job can be run again and again.
#include "tune/controller.hpp"

namespace wattune {
namespace {

constexpr std::size_t kBlockRuns = 4;
// With fewer settings than this there is none to spare for finding out whether time follows the clock.
constexpr std::size_t kFewestSettingsToProbe = 4;

}  // namespace

std::vector<Setting> Controller::next_trials() {
  Epoch& epoch = *epoch_;
  if (problem_.kind == TuningProblem::Kind::replay) return epoch.searcher->propose(1, {});
  tell_searcher_the_noise();
  const std::size_t most = problem_.most_settings.value_or(SIZE_MAX);
  if (most >= kFewestSettingsToProbe && epoch.tried.size() < most && !epoch.searcher->knob_settings().empty()) {
    const auto bound = epoch.response.wanted_bound(epoch.tried.size() + 1 == most || epoch.searcher->is_done());
    const auto probe = bound ? setting_within(*bound) : std::nullopt;
    if (probe && !epoch.tried.contains(*probe)) return {*probe};
  }
  return epoch.searcher->propose(problem_.batch_size, {});
}

std::optional<Plan> Controller::plan_runs() {
  Epoch& epoch = *epoch_;
  const std::size_t runs_left = runs_left_.value_or(SIZE_MAX);
  const auto at_default = [&](Phase phase) { return Plan{phase, {epoch.searcher->reference().value()}, true}; };
  if (!is_warm_) return at_default(Phase::warm_up);
  if (!epoch.has_baseline && epoch.baseline.size() >= 2 && runs_left <= kBlockRuns + 2) end_baseline();
  if (!epoch.has_baseline || check_default_) return at_default(Phase::baseline);

  // A confirmation that was begun for lack of time is not given up for one more setting.
  if (!epoch.search_is_over && !ran_out_of_time_) {
    const bool has_something = epoch.tried.size() > 1 && epoch.searcher->reference();
    if (runs_left > (has_something && runs_left >= kBlockRuns ? kBlockRuns : 1)) {
      std::vector<Setting> trials = next_trials();
      if (!trials.empty()) return Plan{Phase::search, std::move(trials), epoch.searcher->wants_one_board()};
      epoch.search_is_over = true;
    } else {
      ran_out_of_time_ = !epoch.searcher->is_done();
      epoch.search_is_over = !ran_out_of_time_;
    }
  }
  const auto reference = epoch.searcher->reference();
  if (problem_.kind == TuningProblem::Kind::replay || !reference) return std::nullopt;

  time_is_fixed_ = epoch.response.time_is_fixed(epoch.judge.time_scatter().deviation);
  if (!time_is_fixed_ && !has_confirmed()) {
    if (!challenger_) choose_challenger();
    if (challenger_ && runs_left >= kBlockRuns)
      return Plan{Phase::confirm, {*reference, *challenger_, *challenger_, *reference}, true};
    ran_out_of_time_ = ran_out_of_time_ || challenger_;
  }
  // A last run at the default shows that the job did the same work throughout.
  if (epoch.searcher->varies_only_knobs() && stretch_.setting != *reference && stretch_.phase != Phase::warm_up &&
      runs_left > 0)
    return at_default(Phase::baseline);
  return std::nullopt;
}

}  // namespace wattune
