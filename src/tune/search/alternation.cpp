#include "tune/search/alternation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr double kWantedError = 0.007;  // the standard error that repeats aim for
constexpr double kMostBlocks = 6;

// Stricter for the gain, where a wrong yes claims a saving that does not exist, and each block is another chance.
constexpr double kLimitConfidence = 0.95, kGainConfidence = 0.99, kGiveUpConfidence = 0.85;

// The measured slowdown always keeps the limit. Its upper bound may pass it by the job's own scatter, a point at most:
// proving more would take many runs, for a difference that the user could not see.
double tolerance(const Scatter& time) { return std::min(time.deviation(), 0.01); }

double limit_margin(const Scatter& time, std::size_t pairs) {
  return std::max(0.0, time.margin(kLimitConfidence, pairs) - tolerance(time));
}

bool is_default_turn(std::size_t run_in_block) { return run_in_block == 0 || run_in_block == 3; }

}  // namespace

Alternation::Alternation(Setting candidate, Goal goal, RunScatter earlier)
    : candidate_(std::move(candidate)), goal_(goal), earlier_(earlier) {}

std::size_t Alternation::pairs_for(double deviation) {
  return 2 * static_cast<std::size_t>(std::clamp(std::round(std::pow(deviation / kWantedError, 2)), 1.0, kMostBlocks));
}

double Alternation::room_needed(const Scatter& time) {
  const double error = time.deviation() * std::sqrt(2 / static_cast<double>(pairs_for(time.deviation())));
  return std::max(0.0, 2 * error - tolerance(time));
}

bool Alternation::wants_default() const { return is_default_turn(open_block_.size()); }

void Alternation::add(const Measurement& run) {
  open_block_.push_back(run);
  if (open_block_.size() < kBlockRuns) return;
  for (std::size_t i = 0; i < kBlockRuns; ++i)
    (is_default_turn(i) ? at_default_ : at_candidate_).add(open_block_[i], goal_);
  open_block_.clear();
  decision_ = decide();
}

void Alternation::drop_open_block() { open_block_.clear(); }

RunScatter Alternation::scatter() const {
  RunScatter scatter = earlier_;
  scatter.add(at_default_);
  scatter.add(at_candidate_);
  return scatter;
}

// A sensor's error can repeat itself from run to run, so repeats do not shrink it.
double Alternation::meter_error() const { return std::hypot(at_default_.meter_error, at_candidate_.meter_error); }

Alternation::Decision Alternation::decide() const {
  const RunScatter noise = scatter();
  const std::size_t pairs = at_default_.size();
  const double slower = mean(at_candidate_.time) - mean(at_default_.time);
  const double gain = mean(at_default_.cost) - mean(at_candidate_.cost);
  const double least_gain = std::max(kLeastGain, goal_.objective == Objective::time ? 0 : meter_error());

  const bool keeps_limit = goal_.allows(std::expm1(slower + limit_margin(noise.time, pairs)));
  const bool gains = gain >= std::max(least_gain, noise.cost.margin(kGainConfidence, pairs));
  if (keeps_limit && gains) return Decision::accepted;

  const bool breaks_limit = !goal_.allows(std::expm1(slower - noise.time.margin(kGiveUpConfidence, pairs)));
  if (!keeps_limit && (breaks_limit || pairs >= pairs_for(noise.time.deviation()))) return Decision::too_slow;
  const bool cannot_gain = gain + noise.cost.margin(kGiveUpConfidence, pairs) < least_gain;
  if (!gains && (cannot_gain || pairs >= pairs_for(noise.cost.deviation()))) return Decision::no_gain;
  return Decision::undecided;
}

Verdict Alternation::verdict() const {
  const RunScatter noise = scatter();
  Verdict verdict{.best = candidate_, .pairs = at_default_.size()};
  const double time_ratio = std::exp(mean(at_candidate_.time) - mean(at_default_.time));
  verdict.slowdown = {time_ratio - 1, time_ratio * noise.time.margin(0.975, verdict.pairs)};
  if (const std::size_t metered = std::min(at_default_.energy.size(), at_candidate_.energy.size())) {
    const double ratio = std::exp(mean(at_candidate_.energy) - mean(at_default_.energy));
    verdict.energy_saving = {1 - ratio, ratio * std::max(noise.energy.margin(0.975, metered), meter_error())};
  }
  return verdict;
}

}  // namespace wattune
