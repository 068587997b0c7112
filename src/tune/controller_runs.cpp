// What the controller asks for when the job can be run again and again.
#include "tune/controller.hpp"

namespace wattune {
namespace {

constexpr std::size_t kBlockRuns = 4;
// With fewer settings than this there is none to spare for finding out whether time follows the clock.
constexpr std::size_t kFewestSettingsToProbe = 4;

}  // namespace

std::vector<Setting> Controller::next_trials() {
  if (problem_.kind == TuningProblem::Kind::replay) return searcher_->propose(1);
  tell_searcher_the_noise();
  const std::size_t most = problem_.most_settings.value_or(SIZE_MAX);
  if (most >= kFewestSettingsToProbe && tried_.size() < most && !searcher_->knob_settings().empty()) {
    const auto bound = response_.wanted_bound(tried_.size() + 1 == most || searcher_->is_done());
    const auto probe = bound ? setting_within(*bound) : std::nullopt;
    if (probe && !tried_.contains(*probe)) return {*probe};
  }
  return searcher_->propose(problem_.batch_size);
}

std::optional<Plan> Controller::plan_runs() {
  const std::size_t runs_left = runs_left_.value_or(SIZE_MAX);
  const auto at_default = [&](Phase phase) { return Plan{phase, {searcher_->reference().value()}, true}; };
  if (!is_warm_) return at_default(Phase::warm_up);
  if (!has_baseline_ && baseline_.size() >= 2 && runs_left <= kBlockRuns + 2) end_baseline();
  if (!has_baseline_ || check_default_) return at_default(Phase::baseline);

  // A confirmation that was begun for lack of time is not given up for one more setting.
  if (!search_is_over_ && !ran_out_of_time_) {
    const bool has_something = tried_.size() > 1 && searcher_->reference();
    if (runs_left > (has_something && runs_left >= kBlockRuns ? kBlockRuns : 1)) {
      std::vector<Setting> trials = next_trials();
      if (!trials.empty()) return Plan{Phase::search, std::move(trials), searcher_->wants_one_board()};
      search_is_over_ = true;
    } else {
      ran_out_of_time_ = !searcher_->is_done();
      search_is_over_ = !ran_out_of_time_;
    }
  }
  const auto reference = searcher_->reference();
  if (problem_.kind == TuningProblem::Kind::replay || !reference) return std::nullopt;

  time_is_fixed_ = response_.time_is_fixed(judge_.time_scatter().deviation);
  if (!time_is_fixed_ && !confirmed_) {
    if (!candidate_) choose_candidate();
    if (candidate_ && runs_left >= kBlockRuns)
      return Plan{Phase::confirm, {*reference, *candidate_, *candidate_, *reference}, true};
    ran_out_of_time_ = ran_out_of_time_ || candidate_;
  }
  // A last run at the default shows that the job did the same work throughout.
  if (searcher_->varies_only_knobs() && stretch_.setting != *reference && stretch_.phase != Phase::warm_up &&
      runs_left > 0)
    return at_default(Phase::baseline);
  return std::nullopt;
}

}  // namespace wattune
