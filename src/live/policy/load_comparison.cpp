#include "live/policy/load_comparison.hpp"

#include <cmath>

namespace wattune {
namespace {

// A single interval shows mostly whether it happened to hold a prompt.
constexpr double kBlockS = 1.9;
// A queue turns a slower GPU into a still longer wait. Without evidence, latency is taken to grow by the clock's bound,
// and at most by twice that.
constexpr double kPriorResponse = 1, kPriorResponseError = 1;
// The response steepens as the clock falls, so evidence reaches only this far past the clocks that gave it.
constexpr double kFarthestReach = 1.5;

Estimate as_share(const Estimate& excess, double amount) {
  const auto share = [&](double part) { return part / std::max(amount - part, 0.1 * amount); };
  return {share(excess.value), share(excess.low), share(excess.high)};
}

}  // namespace

void LoadComparison::add(const Interval& interval) { add_to_look(interval, 0); }

void LoadComparison::add_to_look(const Interval& interval, double period_s) {
  if ((interval.bound > 0) != (block_.bound > 0) || period_s != block_period_s_) end_block();
  block_period_s_ = period_s;
  const ServerReading& change = interval.change;
  block_.seconds += interval.seconds;
  block_.joules += interval.joules;
  block_.bound += interval.bound * interval.seconds;
  block_.change.prompt_work += change.prompt_work;
  block_.change.output_work += change.output_work;
  for (const auto& [kind, latencies] : change.latencies) {
    block_.change.latencies[kind].count += latencies.count;
    block_.change.latencies[kind].sum_s += latencies.sum_s;
  }
  if (block_.seconds >= kBlockS) end_block();
}

void LoadComparison::end_look() { end_block(); }

void LoadComparison::start_again() {
  const Estimate saved = saved_j().value_or(earlier_saved_j_);
  *this = {};
  earlier_saved_j_ = saved;
}

void LoadComparison::end_block() {
  const Interval block = std::exchange(block_, {});
  // An idle server is taken to save nothing.
  if (block.change.prompt_work + block.change.output_work <= 0) return;
  const auto add_to = [&](LoadModel& model, double size, double amount, double prompt_load) {
    const LoadModel::Block figures{prompt_load, block.change.output_work / block.seconds, size, amount};
    if (block.bound > 0) model.add_lowered(figures, block.bound / block.seconds);
    if (block_period_s_ > 0) model.add_default(figures, block_period_s_);
  };
  const double prompt_rate = block.change.prompt_work / block.seconds;
  add_to(energy_, block.seconds, block.joules, prompt_rate);
  for (const auto& [kind, latencies] : block.change.latencies) {
    if (latencies.count <= 0) continue;
    // A first token waits mostly for its own prompt, and every other token for whatever prompts come.
    add_to(kinds_[kind].model, latencies.count, latencies.sum_s,
           kind == LatencyKind::first_token ? block.change.prompt_work / latencies.count : prompt_rate);
    if (block.bound <= 0) kinds_[kind].default_amount += latencies.sum_s;
  }
}

std::optional<Estimate> LoadComparison::saved_j() const {
  const auto excess = energy_.excess();
  if (!excess) return std::nullopt;
  Estimate saved{-excess->value, -excess->high, -excess->low};
  saved += earlier_saved_j_;
  return saved;
}

std::optional<Estimate> LoadComparison::slowdown() const {
  std::optional<Estimate> worst;
  for (const auto& [name, kind] : kinds_) {
    const auto excess = kind.model.excess();
    const double amount = kind.model.lowered_amount() + kind.default_amount;
    if (!excess || amount <= 0) continue;
    // The kind whose slowdown is surest to be large, so that a noisy one does not win by its noise.
    if (const Estimate share = as_share(*excess, amount); !worst || share.low > worst->low) worst = share;
  }
  return worst;
}

double LoadComparison::bound_within(double limit) const {
  const double without_evidence = limit / (kPriorResponse + kPriorResponseError);
  double bound = INFINITY;
  for (const auto& [name, kind] : kinds_) {
    const auto excess = kind.model.excess();
    const double tried = kind.model.mean_bound();
    if (!excess || tried <= 0) {
      bound = std::min(bound, without_evidence);
      continue;
    }
    const Estimate response = as_share(*excess, kind.model.lowered_amount()).times(1 / tried);
    const double weight = 1 / std::pow(response.error() + 1e-6, 2), prior_weight = 1 / std::pow(kPriorResponseError, 2);
    const double likeliest = (weight * response.value + prior_weight * kPriorResponse) / (weight + prior_weight);
    const double at_most = std::max(0.0, likeliest) + 1 / std::sqrt(weight + prior_weight);
    bound = std::min({bound, limit / at_most, std::max(without_evidence, kFarthestReach * tried)});
  }
  return kinds_.empty() ? 0 : bound;
}

}  // namespace wattune
