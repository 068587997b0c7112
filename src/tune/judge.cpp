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
constexpr double kGiveUpConfidence = 0.85, kChangeConfidence = 0.9995;
// The measured slowdown always keeps the limit. Its upper bound may pass it by this much: proving more would take many
// runs, for a difference that nobody could see.
constexpr double kLimitTolerance = 0.005;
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

void Judge::choose_span(const std::vector<TakenRun>& baseline) {
  std::vector<double> idle_s, idle_shares;
  for (const TakenRun& taken : baseline) {
    const auto span = working_span_of(taken.run);
    if (!span) return;
    idle_s.push_back(taken.run.wall_s.value() - span->time_s);
    idle_shares.push_back(idle_s.back() / *taken.run.wall_s);
  }
  judges_working_span_ = !idle_s.empty() && median(idle_s) > kLeastIdleS && median(idle_shares) > kLeastIdleShare;
}

Figures Judge::figures_of(const Measurement& run) const {
  const double wall_s = run.wall_s.value_or(run.time_s.value());
  Figures figures{.time_s = *run.time_s, .gpu_energy_j = run.energy_j, .span_s = wall_s};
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

void Judge::add(const TakenRun& taken) {
  const std::size_t number = numbers_.try_emplace(taken.run.setting, numbers_.size()).first->second;
  runs_.add({number, taken.phase == Phase::search, figures_of(taken.run)});
}

Scatter Judge::time_scatter() const { return runs_.scatter(time_of); }
Scatter Judge::power_scatter() const { return runs_.scatter(product_of(1, 0)); }

double Judge::room_needed(double runs_each) const {
  return std::max(0.0, 2.5 * time_scatter().deviation * std::sqrt(2 / runs_each) - kLimitTolerance);
}

LogRatio Judge::time_ratio(const PairedRuns::Pairing& pairing) const {
  LogRatio ratio = runs_.ratio(pairing, time_of).value();
  const double resolution = runs_.mean(pairing.candidate, [](const Figures& one) { return one.time_error; }).value();
  // The resolution is a bound, and so stands for about two deviations.
  ratio.standard_error = std::hypot(ratio.standard_error, resolution / 2);
  return ratio;
}

// Whole runs all start just after a sensor's update, so its error can repeat.
double Judge::meter_error(const PairedRuns::Pairing& pairing) const {
  const auto error_of = [&](const std::map<std::size_t, double>& side) {
    return runs_.mean(side, [](const Figures& one) { return one.energy_error; }).value_or(0);
  };
  return std::hypot(error_of(pairing.candidate), error_of(pairing.reference));
}

std::optional<Estimate> Judge::product_ratio(const PairedRuns::Pairing& pairing, const Case& which,
                                             double power_exponent, double time_exponent, double confidence) const {
  const LogRatio log_time = time_ratio(pairing);
  const Estimate measured_time = interval_of(log_time, confidence),
                 time = within_physics(log_time, confidence, which.bound);
  if (power_exponent == 0) return time;
  const auto direct = runs_.ratio(pairing, product_of(power_exponent, time_exponent));
  if (!direct) return std::nullopt;
  Estimate product = interval_of(*direct, confidence);
  // Power varies far less than time. Where the clock's bound says more about the time than the runs do, the two
  // together say more about the energy too.
  if (time_exponent != 0 && (time.low > measured_time.low || time.high < measured_time.high)) {
    const Estimate power = interval_of(runs_.ratio(pairing, product_of(power_exponent, 0)).value(), confidence);
    const double spread = power.high - power.value;
    product = {power.value + time_exponent * time.value, 0, 0};
    product.low = product.value - std::hypot(spread, time_exponent * (time.value - time.low));
    product.high = product.value + std::hypot(spread, time_exponent * (time.high - time.value));
  }
  const double error = meter_error(pairing);
  return Estimate{product.value, std::min(product.low, product.value - error),
                  std::max(product.high, product.value + error)};
}

Effect Judge::effect_of(const PairedRuns::Pairing& pairing, const Case& which) const {
  const Estimate time = product_ratio(pairing, which, 0, 1, kIntervalConfidence).value();
  Effect effect{.slowdown = {std::expm1(time.value), std::expm1(time.low), std::expm1(time.high)},
                .windows = pairing.candidate.size()};
  const auto energy = product_ratio(pairing, which, 1, 1, kIntervalConfidence);
  if (!energy) return effect;
  effect.energy_saving = as_saving(*energy);
  if (const auto whole = runs_.ratio(pairing, &Figures::whole_energy_j))
    effect.whole_run_saving = as_saving(interval_of(*whole, kIntervalConfidence));
  const double saved_j = effect.energy_saving->value * runs_.mean(pairing.reference, &Figures::energy_j).value();
  const double longer_s = effect.slowdown.value * runs_.mean(pairing.reference, time_of).value();
  if (saved_j > 0 && effect.slowdown.value >= kLeastVisibleSlowdown)
    effect.break_even_host_w = goal_.host_power_w + saved_j / longer_s;
  return effect;
}

Judge::Ruling Judge::rule(const Case& which, std::optional<std::size_t> most_blocks) const {
  const auto pairing = runs_.pair(number_of(which.candidate), number_of(which.reference));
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
  const auto other = runs_.ratio(pairing, &Figures::other_time_s);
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
