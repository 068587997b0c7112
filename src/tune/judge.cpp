#include "tune/judge.hpp"

#include <cmath>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "tune/prior/normal.hpp"

namespace wattune {
namespace {

// A verdict is reached by looking after each block, and only for a setting that looked good. Intervals are therefore
// drawn wider than one look would need, so that 95% of those that users see hold.
constexpr double kIntervalConfidence = 0.99;
constexpr double kLimitConfidence = 0.975;
// A wrong yes here would claim a saving that does not exist, and every block is another chance for one.
constexpr double kGainConfidence = 0.998;
constexpr double kGiveUpConfidence = 0.85, kChangeConfidence = 0.9995, kLedgerConfidence = 0.9, kGuessConfidence = 0.95;
// The measured slowdown always keeps the limit. Its upper bound may pass it by this much: proving more would take many
// runs, for a difference that nobody could see.
constexpr double kLimitTolerance = 0.005;
constexpr double kLeastChange = 0.015;
// Below this, no machine draws enough to undo a saving, and the figure for it would be only noise.
constexpr double kLeastVisibleSlowdown = 0.001;
// Recorded programs stay within the clock's bound, and above no slowdown at all, to about this.
constexpr double kBoundSlack = 0.01;
// A card that no longer hunts around its power cap can gain this much from a lower clock.
constexpr double kLargestSpeedUp = 0.03;

// The meter looks at a GPU about this often, which blurs the ends of its working span.
constexpr double kSpanResolutionS = 0.02;
constexpr double kLeastIdleS = 0.15, kLeastIdleShare = 0.05;

struct WorkingSpan {
  double time_s = 0;
  std::optional<double> energy_j = 0;
};

// The longest of the GPUs' spans. One that worked for less is counted with its mean power outside its own.
std::optional<WorkingSpan> working_span_of(const Measurement& run) {
  WorkingSpan span;
  for (const GpuReading& gpu : run.gpus) span.time_s = std::max(span.time_s, gpu.working_s.value_or(0));
  if (span.time_s == 0 || !run.wall_s) return std::nullopt;
  for (const GpuReading& gpu : run.gpus) {
    const double own_s = gpu.working_s.value_or(0);
    if (!span.energy_j || !gpu.energy_j || (own_s > 0 && !gpu.working_energy_j)) return WorkingSpan{span.time_s, {}};
    const double own_j = gpu.working_energy_j.value_or(0), idle_s = *run.wall_s - own_s;
    *span.energy_j +=
        own_j + (idle_s > 0 ? (*gpu.energy_j - own_j) * std::min(1.0, (span.time_s - own_s) / idle_s) : 0);
  }
  return span;
}

std::optional<double> time_of(const Figures& figures) { return figures.time_s; }

Series product_of(double power_exponent, double time_exponent) {
  return [=](const Figures& figures) -> std::optional<double> {
    if (power_exponent == 0) return std::pow(figures.time_s, time_exponent);
    if (!figures.energy_j) return std::nullopt;
    return std::pow(*figures.energy_j / figures.time_s, power_exponent) * std::pow(figures.time_s, time_exponent);
  };
}

Estimate interval_of(const LogRatio& ratio, double confidence) {
  const double margin = ratio.bound(confidence) - ratio.value;
  return {ratio.value, ratio.value - margin, ratio.value + margin};
}

// Lower clocks make a job no faster, and no slower than their bound. Only very clear measurements overrule that, and
// none that make it much faster.
Estimate within_physics(const LogRatio& time, double confidence, std::optional<double> bound) {
  const Estimate measured = interval_of(time, confidence), widest = interval_of(time, kChangeConfidence);
  if (!bound) return measured;
  const double most = std::log1p(*bound);
  if (widest.low > most || (widest.high < 0 && time.value > -kLargestSpeedUp)) return measured;
  if (widest.high < 0) return {most / 2, -kBoundSlack, most};
  // The mean of what is possible, so that a figure which says little comes out in the middle and not at an end.
  const double deviation = time.standard_error + 1e-9;
  const double below = -time.value / deviation, above = (most - time.value) / deviation;
  const double chance = normal_cdf(above) - normal_cdf(below);
  const double shift = chance > 1e-4 ? deviation * (normal_density(below) - normal_density(above)) / chance : 0;
  const double value = std::clamp(time.value + shift, 0.0, most);
  return {
      value, std::max(measured.low < value ? measured.low : widest.low, -kBoundSlack),
      std::min(measured.high > value + deviation ? measured.high : std::max(widest.high, value), most + kBoundSlack)};
}

Estimate as_saving(const Estimate& log_ratio) {
  return {-std::expm1(log_ratio.value), -std::expm1(log_ratio.high), -std::expm1(log_ratio.low)};
}

std::string range_text(const Estimate& estimate) {
  return fmt::format("{} ({} to {})", percent_text(estimate.value), percent_text(estimate.low),
                     percent_text(estimate.high));
}

}  // namespace

void Judge::choose_span(const std::vector<Window>& baseline) {
  std::vector<double> idle_s, idle_shares;
  for (const Window& window : baseline) {
    const auto span = working_span_of(window.run);
    if (!span || window.held_s > 0) return;
    idle_s.push_back(window.run.wall_s.value() - span->time_s);
    idle_shares.push_back(idle_s.back() / *window.run.wall_s);
  }
  judges_working_span_ = !idle_s.empty() && median(idle_s) > kLeastIdleS && median(idle_shares) > kLeastIdleShare;
}

Figures Judge::figures_of(const Measurement& run) const {
  const double wall_s = run.wall_s.value_or(run.time_s.value());
  Figures figures{.time_s = *run.time_s, .gpu_energy_j = run.energy_j, .span_s = wall_s};
  if (const auto percent = run.counters.find("mem_util_pct"); percent != run.counters.end())
    figures.memory_utilization = percent->second / 100;
  if (const auto span = judges_working_span_ ? working_span_of(run) : std::nullopt) {
    // A time that the job reports itself is sharper than ours.
    const bool has_own_time = *run.time_s != wall_s;
    figures.other_time_s = has_own_time ? span->time_s : wall_s;
    if (!has_own_time) figures.time_s = span->time_s, figures.time_error = kSpanResolutionS / span->time_s;
    if (span->energy_j) figures.gpu_energy_j = span->energy_j, figures.span_s = span->time_s;
    if (run.energy_j > 0) figures.whole_energy_j = goal_.energy_j(run);
  }
  if (figures.gpu_energy_j > 0) {
    figures.energy_j = *figures.gpu_energy_j + goal_.host_power_w * figures.span_s;
    figures.energy_error = run.energy_error_j.value_or(0) / *figures.energy_j;
  }
  return figures;
}

Measurement Judge::as_judged(Measurement run) const {
  if (!run.ok() || !run.time_s || !judges_working_span_) return run;
  const Figures figures = figures_of(run);
  run.time_s = figures.time_s;
  run.energy_j = figures.gpu_energy_j;
  run.wall_s = figures.span_s;
  return run;
}

std::size_t Judge::number_of(const Setting& setting) const {
  const auto found = numbers_.find(setting);
  return found == numbers_.end() ? numbers_.size() : found->second;
}

void Judge::add(const Window& window) {
  is_live_ = window.held_s > 0;
  if (numbers_.empty()) signal_ = window.signal;
  const std::size_t number = numbers_.try_emplace(window.run.setting, numbers_.size()).first->second;
  windows_.add({number, window.phase == Phase::search, window.steps, figures_of(window.run)});
}

Scatter Judge::time_scatter() const { return windows_.scatter(time_of); }
Scatter Judge::power_scatter() const { return windows_.scatter(product_of(1, 0)); }

double Judge::room_needed(double steps_each) const {
  return std::max(0.0, 2.5 * time_scatter().deviation * std::sqrt(2 / steps_each) - kLimitTolerance);
}

LogRatio Judge::time_ratio(const PairedWindows::Pairing& pairing) const {
  LogRatio ratio = windows_.ratio(pairing, time_of).value();
  const double resolution = windows_.mean(pairing.candidate, [](const Figures& one) { return one.time_error; }).value();
  // The resolution is a bound, and so stands for about two deviations.
  ratio.standard_error = std::hypot(ratio.standard_error, resolution / 2);
  return ratio;
}

// Whole runs all start just after a sensor's update, so its error can repeat. A live job's windows start anywhere.
double Judge::meter_error(const PairedWindows::Pairing& pairing) const {
  const auto error_of = [&](const std::map<std::size_t, double>& side) {
    const double repeats = is_live_ ? static_cast<double>(side.size()) : 1;
    return windows_.mean(side, [](const Figures& one) { return one.energy_error; }).value_or(0) / std::sqrt(repeats);
  };
  return std::hypot(error_of(pairing.candidate), error_of(pairing.reference));
}

std::optional<Estimate> Judge::product_ratio(const PairedWindows::Pairing& pairing, const Case& which,
                                             double power_exponent, double time_exponent, double confidence) const {
  const LogRatio log_time = time_ratio(pairing);
  const Estimate measured_time = interval_of(log_time, confidence),
                 time = within_physics(log_time, confidence, which.bound);
  if (power_exponent == 0) return time;
  const auto direct = windows_.ratio(pairing, product_of(power_exponent, time_exponent));
  if (!direct) return std::nullopt;
  Estimate product = interval_of(*direct, confidence);
  // Power varies far less than time. Where the clock's bound says more about the time than the runs do, the two
  // together say more about the energy too.
  if (time_exponent != 0 && (time.low > measured_time.low || time.high < measured_time.high)) {
    const Estimate power = interval_of(windows_.ratio(pairing, product_of(power_exponent, 0)).value(), confidence);
    const double spread = power.high - power.value;
    product = {power.value + time_exponent * time.value, 0, 0};
    product.low = product.value - std::hypot(spread, time_exponent * (time.value - time.low));
    product.high = product.value + std::hypot(spread, time_exponent * (time.high - time.value));
  }
  const double error = meter_error(pairing);
  return Estimate{product.value, std::min(product.low, product.value - error),
                  std::max(product.high, product.value + error)};
}

Effect Judge::effect_of(const PairedWindows::Pairing& pairing, const Case& which) const {
  const Estimate time = product_ratio(pairing, which, 0, 1, kIntervalConfidence).value();
  Effect effect{.slowdown = {std::expm1(time.value), std::expm1(time.low), std::expm1(time.high)},
                .windows = pairing.candidate.size()};
  const auto energy = product_ratio(pairing, which, 1, 1, kIntervalConfidence);
  if (!energy) return effect;
  effect.energy_saving = as_saving(*energy);
  if (const auto whole = windows_.ratio(pairing, &Figures::whole_energy_j))
    effect.whole_run_saving = as_saving(interval_of(*whole, kIntervalConfidence));
  const double saved_j = effect.energy_saving->value * windows_.mean(pairing.reference, &Figures::energy_j).value();
  const double longer_s = effect.slowdown.value * windows_.mean(pairing.reference, time_of).value();
  if (saved_j > 0 && effect.slowdown.value >= kLeastVisibleSlowdown)
    effect.break_even_host_w = goal_.host_power_w + saved_j / longer_s;
  return effect;
}

Judge::Ruling Judge::rule(const Case& which, std::optional<std::size_t> most_blocks) const {
  const auto pairing = windows_.pair_strictly(number_of(which.candidate), number_of(which.reference), {});
  if (pairing.blocks == 0) return {};
  Ruling ruling{.effect = effect_of(pairing, which), .blocks = pairing.blocks};
  const auto decide = [&](Decision decision, std::string reason) {
    ruling.decision = decision;
    ruling.reason = std::move(reason);
    return ruling;
  };
  const double limit = goal_.max_slowdown ? std::log1p(*goal_.max_slowdown) + 1e-12 : INFINITY;
  const std::string slowdown = "its slowdown is " + range_text(ruling.effect.slowdown);
  const LogRatio time = time_ratio(pairing);
  const bool is_within_bound = which.bound && goal_.allows(*which.bound);
  if (time.bound(1 - (is_within_bound ? kChangeConfidence : kGiveUpConfidence)) > limit)
    return decide(Decision::too_slow, slowdown + ", which is over the limit");
  const auto other = windows_.ratio(pairing, &Figures::other_time_s);
  if (other && other->bound(1 - kIntervalConfidence) > limit + kLimitTolerance) {
    return decide(Decision::too_slow,
                  fmt::format("the whole run or the GPU's work takes {} longer, which is over the limit",
                              percent_text(std::expm1(other->value))));
  }

  // Every objective is a product of powers of time and power.
  const auto gain_at = [&](double confidence) {
    const auto cost =
        product_ratio(pairing, which, std::log2(goal_.cost(1, 2)), std::log2(goal_.cost(2, 2)), confidence);
    return cost ? as_saving(*cost) : Estimate{};
  };
  const Estimate gain = gain_at(kGainConfidence);
  const bool gains = gain.value >= kLeastGain && gain.low > 0;
  const bool keeps_limit =
      is_within_bound || (time.value <= limit && time.bound(kLimitConfidence) <= limit + kLimitTolerance);
  if (gains && keeps_limit) return decide(Decision::accepted, "");
  const std::string gain_text = "it gains " + range_text(gain_at(kIntervalConfidence));
  if (gain_at(kGiveUpConfidence).high < kLeastGain)
    return decide(Decision::no_gain, gain_text + ", which is too little");
  if (!most_blocks) return ruling;

  // Even the remaining blocks, with some luck, would not settle it.
  const double share_done = static_cast<double>(pairing.blocks) / static_cast<double>(*most_blocks);
  const double luck = std::sqrt(std::max(0.0, 1 - share_done));
  const bool is_hopeless =
      time.value + (2.2 * std::sqrt(share_done) - luck) * time.standard_error > limit + kLimitTolerance;
  if (!keeps_limit && (share_done >= 1 || is_hopeless))
    return decide(Decision::unproven, slowdown + ", which is not clearly within the limit");
  const bool is_within_meter_error = goal_.objective != Objective::time && gain.value < meter_error(pairing) / 2;
  if (share_done >= 1 || (is_within_meter_error && pairing.blocks > 1))
    return decide(Decision::unproven, gain_text + ", which is not clearly more than nothing");
  return ruling;
}

bool Judge::has_changed(const Case& which) const {
  const std::size_t candidate = number_of(which.candidate), reference = number_of(which.reference);
  for (const std::size_t recent : {1, 4}) {
    const auto newer = windows_.ratio(windows_.pair_strictly(candidate, reference, {0, recent}), time_of);
    const auto older = windows_.ratio(windows_.pair_strictly(candidate, reference, {recent}), time_of);
    if (!newer || !older) break;
    const double noise =
        newer->scatter.factor(kChangeConfidence) * std::hypot(newer->standard_error, older->standard_error);
    if (std::abs(newer->value - older->value) > std::max(kLeastChange, noise)) return true;
  }
  return false;
}

// Power falls no faster than the cube of the clock.
Judge::Guess Judge::Guess::unmeasured(double worst_slowdown) {
  return {{worst_slowdown, 0, worst_slowdown}, {0, 0, 1 - std::pow(1 + worst_slowdown, -3)}, worst_slowdown};
}

std::optional<Judge::Guess> Judge::guess(const Case& which, double worst_slowdown) const {
  const auto pairing = windows_.pair_loosely(number_of(which.candidate), number_of(which.reference));
  if (pairing.blocks == 0) return std::nullopt;
  // A signal that can hide a slowdown is first taken as it is, and what it may hide is added afterwards.
  const Case shown{which.candidate, which.reference, signal_.is_exact() ? which.bound : std::nullopt};
  const Estimate time = product_ratio(pairing, shown, 0, 1, kGuessConfidence).value();
  const double at_most = std::expm1(product_ratio(pairing, shown, 0, 1, kLedgerConfidence).value().high);
  const double cap = which.bound && time.value <= std::log1p(*which.bound) ? worst_slowdown : INFINITY;
  Guess guess{.slowdown = {signal_.likeliest(std::expm1(time.value), worst_slowdown), std::expm1(time.low),
                           signal_.at_most(std::expm1(time.high), worst_slowdown)},
              .slowdown_at_most = std::clamp(signal_.at_most(at_most, worst_slowdown), 0.0, cap)};
  if (signal_.is_exact()) {
    guess.energy_saving = as_saving(product_ratio(pairing, shown, 1, 1, kGuessConfidence).value_or(Estimate{}));
    return guess;
  }
  guess.slowdown.value = std::max(0.0, guess.slowdown.value);
  guess.slowdown.low = std::clamp(guess.slowdown.low - signal_.resolution - kBoundSlack, 0.0, guess.slowdown.value);
  if (auto power = product_ratio(pairing, shown, 1, 0, kGuessConfidence)) {
    *power += {std::log1p(guess.slowdown.value), std::log1p(guess.slowdown.low), std::log1p(guess.slowdown.high)};
    guess.energy_saving = as_saving(*power);
  }
  return guess;
}

Effect Judge::exact_effect(const Measurement& row, const Measurement& reference) const {
  const auto exactly = Estimate::exactly;
  Effect effect{exactly(row.time_s.value() / reference.time_s.value() - 1)};
  if (!row.energy_j || !reference.energy_j) return effect;
  effect.energy_saving = exactly(1 - goal_.energy_j(row) / goal_.energy_j(reference));
  if (effect.slowdown.value >= kLeastVisibleSlowdown && row.energy_j < reference.energy_j)
    effect.break_even_host_w = (*reference.energy_j - *row.energy_j) / (*row.time_s - *reference.time_s);
  return effect;
}

}  // namespace wattune
