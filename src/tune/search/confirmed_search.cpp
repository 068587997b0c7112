#include "tune/search/confirmed_search.hpp"

#include <algorithm>
#include <limits>

namespace wattune {
namespace {

constexpr std::size_t kSteadyBaselineRuns = 3, kNoisyBaselineRuns = 6;
constexpr std::size_t kSteadyAttempts = 2, kNoisyAttempts = 3;
constexpr std::size_t kBlock = Alternation::kBlockRuns, kUnlimited = std::numeric_limits<std::size_t>::max();

bool is_noisy(const RunScatter& scatter) { return Alternation::pairs_for(scatter.time.deviation()) > kBlock / 2; }

Runs runs_of(const std::vector<Measurement>& measurements, const Goal& goal) {
  Runs runs;
  for (const Measurement& measurement : measurements) runs.add(measurement, goal);
  return runs;
}

RunScatter scatter_of(const std::vector<Measurement>& measurements, const Goal& goal) {
  RunScatter scatter;
  scatter.add(runs_of(measurements, goal));
  return scatter;
}

Error default_failed(const Measurement& run) {
  if (!run.ok()) {
    return work_failed("the job failed at the default setting: {}",
                       run.detail.empty() ? kStatusNames.of(run.status) : run.detail);
  }
  if (run.time_s.value_or(0) <= 0) return work_failed("the run at the default setting gave no time above 0");
  return work_failed("the energy at the default setting is unknown; give the job more work, or use --objective time");
}

}  // namespace

ConfirmedSearch::ConfirmedSearch(KnobProblem problem)
    : default_(problem.default_setting), goal_(problem.goal), search_(std::move(problem)) {}

std::size_t ConfirmedSearch::expected_runs(std::size_t budget) {
  return 1 + kSteadyBaselineRuns + (budget > 1 ? budget - 1 + kBlock : 0);
}

void ConfirmedSearch::limit_runs(std::size_t runs_left) { runs_left_ = runs_left; }

bool ConfirmedSearch::finished() const { return !next_step_within(kUnlimited); }

Verdict ConfirmedSearch::verdict() const { return confirmed_.value_or(Verdict{.best = default_}); }

Phase ConfirmedSearch::phase() const { return next_step().value_or(Step{Phase::confirm, true}).phase; }

std::optional<Setting> ConfirmedSearch::ask() {
  const auto step = next_step();
  if (!step) return std::nullopt;
  if (step->at_default) return default_;
  if (step->phase == Phase::confirm) return alternation_->candidate();
  begin_search();
  return search_.ask();
}

std::optional<ConfirmedSearch::Step> ConfirmedSearch::next_step() const {
  return next_step_within(runs_left_.value_or(kUnlimited));
}

std::optional<ConfirmedSearch::Step> ConfirmedSearch::next_step_within(std::size_t runs_left) const {
  if (runs_left == 0 || (confirmed_ && search_.done())) return std::nullopt;
  if (!warm_) return Step{Phase::warm_up, true};
  if (check_default_ && !alternation_) return Step{Phase::baseline, true};
  if (!searching_ && (baseline_.size() < 2 || runs_left > kBlock + 2)) return Step{Phase::baseline, true};
  if (alternation_ && !alternation_->between_blocks()) return Step{Phase::confirm, alternation_->wants_default()};

  const bool can_confirm = (alternation_ || candidate_) && runs_left >= kBlock;
  const std::size_t reserve = !can_confirm ? 1 : is_noisy(scatter_) ? 2 * kBlock : kBlock;
  // A confirmation that was begun for lack of time is not given up for one more setting.
  const bool confirming = (alternation_ || confirmed_) && runs_left != kUnlimited;
  if (!search_.done() && !confirming && runs_left > reserve) return Step{Phase::search, false};
  if (can_confirm) return Step{Phase::confirm, true};
  // Shows that the job did the same work throughout.
  if (!default_ran_last_) return Step{Phase::baseline, true};
  return std::nullopt;
}

void ConfirmedSearch::tell(const Measurement& measurement) {
  const Phase asked_for = phase();
  if (runs_left_.value_or(0) > 0) --*runs_left_;
  const bool failed = asked_for == Phase::warm_up ? !measurement.ok() : !is_usable(measurement, goal_);
  if (failed && measurement.setting == default_) throw default_failed(measurement);
  take(asked_for, measurement);
}

void ConfirmedSearch::recall(Phase phase, const Measurement& measurement) {
  if (!is_a_result(measurement)) return;
  const bool failed = phase == Phase::warm_up ? !measurement.ok() : !is_usable(measurement, goal_);
  if (failed && measurement.setting == default_) return;
  // A confirmation before the end of the search was a stopgap. The search goes on, and is confirmed afresh.
  if (phase == Phase::confirm && !search_.done()) {
    if (measurement.setting != default_) return;
    phase = Phase::baseline;
  }
  take(phase, measurement);
}

void ConfirmedSearch::take(Phase phase, const Measurement& run) {
  warm_ = true;
  if (phase == Phase::warm_up) {
    watch_.see_cold(run);
    if (alternation_) alternation_->drop_open_block();
  } else if (run.setting == default_) {
    take_default(phase, run);
  } else {
    take_other(phase, run);
  }
}

void ConfirmedSearch::take_default(Phase phase, const Measurement& run) {
  const DefaultWatch::Finding finding = watch_.see_warm(run);
  default_ran_last_ = true;
  check_default_ = finding == DefaultWatch::Finding::doubtful;
  if (check_default_) return;
  if (!searching_) {
    if (finding == DefaultWatch::Finding::first_was_outlier) baseline_.clear();
    baseline_.push_back(run);
    if (baseline_complete()) begin_search();
    return;
  }
  search_.tell(run);
  if (phase != Phase::confirm) return;
  if (!alternation_ && candidate_) alternation_.emplace(*candidate_, goal_, scatter_);
  if (alternation_ && alternation_->wants_default()) add_to_alternation(run);
}

void ConfirmedSearch::take_other(Phase phase, const Measurement& run) {
  begin_search();
  search_.tell(run);
  default_ran_last_ = false;
  const bool usable = is_usable(run, goal_);
  // A run that was cut short was only slow; any other failure might be the job's own.
  check_default_ = !usable && run.status != Status::cut_short;
  const bool wanted = phase == Phase::confirm && alternation_ && alternation_->candidate() == run.setting;
  if (wanted && usable) {
    if (!alternation_->wants_default()) add_to_alternation(run);
    return;
  }
  end_alternation();
  if (phase == Phase::search) {
    confirmed_.reset();
    rejected_.clear();
  }
  reconsider();
}

bool ConfirmedSearch::baseline_complete() const {
  return baseline_.size() >= (is_noisy(scatter_of(baseline_, goal_)) ? kNoisyBaselineRuns : kSteadyBaselineRuns);
}

void ConfirmedSearch::begin_search() {
  if (searching_ || baseline_.empty()) return;
  searching_ = true;
  scatter_ = scatter_of(baseline_, goal_);
  for (const Measurement& run : baseline_) search_.tell(run);
  reconsider();
}

void ConfirmedSearch::add_to_alternation(const Measurement& run) {
  alternation_->add(run);
  const Alternation::Decision decision = alternation_->decision();
  if (decision == Alternation::Decision::undecided) return;
  if (decision == Alternation::Decision::accepted) {
    confirmed_ = alternation_->verdict();
  } else {
    rejected_[alternation_->candidate()] = decision;
  }
  end_alternation();
  reconsider();
}

void ConfirmedSearch::end_alternation() {
  if (alternation_) scatter_ = alternation_->scatter();
  alternation_.reset();
}

void ConfirmedSearch::reconsider() {
  // An error bound is about two deviations.
  const double meter = runs_of(baseline_, goal_).meter_error / 2;
  search_.expect_noise({scatter_.time.deviation(), std::max(scatter_.energy.deviation(), meter)},
                       Alternation::room_needed(scatter_.time));
  const bool over = confirmed_ || rejected_.size() >= (is_noisy(scatter_) ? kNoisyAttempts : kSteadyAttempts);
  candidate_ = over ? std::nullopt : next_candidate(search_.prospects(), rejected_);
}

}  // namespace wattune
