#include "live/witness/response.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// A response bends, as where a job stops being bound by its memory. Its slope is forgotten over this fall of the clock.
constexpr double kBendLength = 0.15;
// Recorded programs lie off a smooth curve by about this share of their slope's deviation.
constexpr double kRoughness = 0.01;
// The rate at the default wanders by this much in a second, and the response by this share of its prior in an hour.
constexpr double kRateDrift = 0.002, kHourlyDrift = 0.015;
// From one run of a job to the next, its loss may differ by this share of the clock's fall.
constexpr double kDriftBetweenRuns = 0.03;
// Neither the moment at which a clock arrives, nor that at which a sensor updates, is known more sharply.
constexpr double kEdgeS = 0.06;

constexpr std::size_t kFewestDifferences = 3, kMostDifferences = 64, kFarApart = 4;
// Whole per cents can hide all noise, so at least this much is assumed.
constexpr double kLeastNoise = 0.002;
// A noise that has grown by this factor has halved the worth of the samples before.
constexpr double kRevisedNoise = std::numbers::sqrt2;
// A sample is a stall if it is off by this many deviations, and by this share.
constexpr double kStallDeviations = 4.5, kLeastStall = 0.03;

double mean_fall(const RateSample& sample, const ResponsePrior& prior) {
  double sum = sample.dip ? sample.dip_s * prior.fall[sample.dip->rung] : 0;
  for (const auto& [rung, seconds] : sample.stays) sum += seconds * prior.fall[rung];
  return sum / seconds_in(sample.stays);
}

// It is asked for with every sample, and is slow to work out.
double small_sample_factor(std::size_t differences) {
  static const std::vector<double> kFactors = [] {
    std::vector<double> factors(kMostDifferences + 1);
    for (std::size_t count = 1; count < factors.size(); ++count)
      factors[count] = student_t_quantile(0.975, static_cast<double>(count)) / kErrorsInInterval;
    return factors;
  }();
  return kFactors[differences];
}

// A stall is left out of what is learned, so it must not count in full here either.
double variance_of(const std::deque<double>& differences) {
  const double largest = std::max(kLeastStall, kStallDeviations * median({differences.begin(), differences.end()}));
  double squares = 0;
  for (const double difference : differences) squares += std::pow(std::min(difference, largest), 2);
  return squares / static_cast<double>(differences.size());
}

template <class Covariance>
Gaussian sum_over(std::span<const Stay> stays, const std::vector<double>& means, const Covariance& covariance) {
  double mean = 0, variance = 0;
  for (const auto& [rung, seconds] : stays) {
    if (rung == kDefaultRung) continue;
    mean += seconds * means[rung];
    for (const Stay& other : stays)
      variance += other.rung == kDefaultRung ? 0 : seconds * other.seconds * covariance(rung, other.rung);
  }
  return {mean, std::sqrt(std::max(0.0, variance))};
}

}  // namespace

// The lost share is the integral of a slope whose correlation fades exponentially with the distance.
double ResponsePrior::covariance(Rung one, Rung other) const {
  const auto [near, far] = std::minmax(fall[one], fall[other]);
  if (near == 0) return 0;
  const auto faded = [](double distance) { return std::exp(-distance / kBendLength); };
  const double smooth = kBendLength * (2 * near + kBendLength * (faded(near) + faded(far) - faded(far - near) - 1));
  return slope_deviation * slope_deviation * (smooth + (one == other ? kRoughness * kRoughness : 0));
}

Gaussian ResponsePrior::total(std::span<const Stay> stays) const {
  return sum_over(stays, mean, [&](Rung one, Rung other) { return covariance(one, other); });
}

void RateNoise::see(double log_rate, double seconds, double fall) {
  const auto has_same_clock = [&](const Seen& earlier) {
    return std::abs(fall - earlier.fall) <= std::max(2 * kLeastNoise, deviation_ / std::sqrt(seconds));
  };
  if (!seen_.empty() && !has_same_clock(seen_.back())) seen_.clear();
  const auto compare = [&](const Seen& earlier, std::deque<double>& differences) {
    differences.push_back(std::abs(log_rate - earlier.log_rate) / std::sqrt(1 / seconds + 1 / earlier.seconds));
    if (differences.size() > kMostDifferences) differences.pop_front();
  };
  // The clock may never stand still for two of a slow counter's samples, so at first any earlier one will do.
  const auto earlier = std::find_if(first_seen_.rbegin(), first_seen_.rend(), has_same_clock);
  if (!seen_.empty() || earlier != first_seen_.rend())
    compare(seen_.empty() ? *earlier : seen_.back(), near_differences_);
  if (first_seen_.size() >= kMostDifferences) first_seen_.pop_front();
  is_known() ? first_seen_.clear() : first_seen_.push_back({log_rate, seconds, fall});
  if (seen_.size() == kFarApart) compare(seen_.front(), far_differences_), seen_.pop_front();
  seen_.push_back({log_rate, seconds, fall});
  if (near_differences_.empty()) return;
  const double near = variance_of(near_differences_) * std::pow(small_sample_factor(near_differences_.size()), 2);
  // What wanders is the same in neighbouring samples, so it averages out that much more slowly.
  const double wandering = far_differences_.empty() ? 0 : std::max(0.0, variance_of(far_differences_) - 2 * near);
  deviation_ = std::sqrt(kLeastNoise * kLeastNoise + near + kFarApart * wandering);
}

bool RateNoise::is_known() const { return near_differences_.size() >= kFewestDifferences; }

std::vector<RateSample> Response::admit(RateSample sample) {
  noise_.see(std::log(sample.rate), sample.seconds, mean_fall(sample, prior_));
  if (waiting_.size() >= kMostDifferences) waiting_.erase(waiting_.begin());
  waiting_.push_back(std::move(sample));
  return noise_.is_known() ? std::exchange(waiting_, {}) : std::vector<RateSample>{};
}

void Response::add_prior_covariance(double share) {
  for (Rung one = 1; one < state_.size(); ++one) {
    for (Rung other = 1; other <= one; ++other)
      covariance(other, one) = covariance(one, other) += share * prior_.covariance(one, other);
  }
}

// Below the clocks that have been held, only dips have been seen, and a longer stay there counts for more.
void Response::forget_below(Rung held) {
  for (Rung one = held + 1; one < state_.size(); ++one) {
    for (Rung other = held + 1; other < state_.size(); ++other) {
      covariance(one, other) += prior_.covariance(one, other) - prior_.covariance(one, held) -
                                prior_.covariance(held, other) + prior_.covariance(held, held);
    }
  }
}

void Response::age() { add_prior_covariance(kHourlyDrift * kHourlyDrift); }

Response::Equation Response::equation_of(const RateSample& sample, const std::vector<double>& state) const {
  const auto loss_at = [&](Rung rung) { return rung == kDefaultRung ? 0 : state[rung]; };
  double speed = 1, least = 1, most = -1;
  for (const auto& [rung, seconds] : sample.stays) {
    speed -= seconds / sample.seconds * loss_at(rung);
    least = std::min(least, loss_at(rung));
    most = std::max(most, loss_at(rung));
  }
  speed = std::max(speed, 0.1);
  Equation equation{{{kDefaultRung, 1}}, std::log(sample.rate / speed) - state[kDefaultRung]};
  for (const auto& [rung, seconds] : sample.stays) {
    if (rung != kDefaultRung) equation.slopes.emplace_back(rung, -seconds / sample.seconds / speed);
  }
  equation.variance =
      std::pow(noise_.deviation(), 2) / sample.seconds + std::pow(kEdgeS * (most - least) / sample.seconds / speed, 2);
  for (const auto& [rung, slope] : equation.slopes) {
    equation.residual -= slope * (state_[rung] - state[rung]);
    for (const auto& [other, other_slope] : equation.slopes)
      equation.variance += slope * other_slope * covariance(rung, other);
  }
  return equation;
}

std::optional<Gaussian> Response::surprise(const RateSample& sample) const {
  if (state_.empty()) return std::nullopt;
  const Equation equation = equation_of(sample, state_);
  const double drift = kRateDrift * kRateDrift * (sample.end_s - learned_at_s_);
  return Gaussian{equation.residual, std::sqrt(equation.variance + drift)};
}

void Response::recall(Rung known, const Gaussian& loss) {
  if (beginning_) beginning_->recalled.emplace_back(known, loss);
  const double residual = loss.mean - state_[known];
  const double variance =
      covariance(known, known) + std::pow(loss.deviation, 2) + std::pow(kDriftBetweenRuns * prior_.fall[known], 2);
  std::vector<double> with_lesson(state_.size());
  for (Rung rung = 0; rung < state_.size(); ++rung) {
    with_lesson[rung] = covariance(known, rung);
    state_[rung] += with_lesson[rung] * residual / variance;
  }
  narrow(with_lesson, variance);
}

// The list has each state's covariance with the evidence.
void Response::narrow(const std::vector<double>& with_evidence, double variance) {
  for (Rung one = 0; one < state_.size(); ++one) {
    const double gain = with_evidence[one] / variance;
    for (Rung other = 0; other < state_.size(); ++other) covariance(one, other) -= gain * with_evidence[other];
  }
}

bool Response::is_far_off(const RateSample& sample) const {
  const auto is_far = [](double by, double deviation) {
    return by > std::max(kStallDeviations * deviation, kLeastStall);
  };
  // No rate rises as the clock falls, however little is known of that clock.
  RateSample as_if_at_default = sample;
  as_if_at_default.stays = {{kDefaultRung, sample.seconds}};
  const Gaussian off = surprise(sample).value(), above_default = surprise(as_if_at_default).value();
  return is_far(std::abs(off.mean), off.deviation) || is_far(above_default.mean, above_default.deviation);
}

// The first few samples can agree by chance. Once the noise turns out larger, they must not keep the weight that they
// had.
void Response::learn_again() {
  const Beginning before = std::exchange(beginning_.value(), {.least_noise = INFINITY});
  state_.clear(), covariances_.clear();
  lowest_held_ = kDefaultRung;
  stalls_at_default_ = stalls_below_ = 0;
  for (const RateSample& sample : before.samples) learn(sample);
  for (const auto& [known, loss] : before.recalled) recall(known, loss);
}

bool Response::learn(const RateSample& sample) {
  if (beginning_ && noise_.deviation() > kRevisedNoise * beginning_->least_noise) learn_again();
  if (beginning_ && beginning_->samples.size() >= kMostDifferences) beginning_.reset();
  if (beginning_) {
    beginning_->samples.push_back(sample);
    beginning_->least_noise = std::min(beginning_->least_noise, noise_.deviation());
  }
  return take_in(sample);
}

bool Response::take_in(const RateSample& sample) {
  if (state_.empty()) {
    state_ = prior_.mean;
    covariances_.resize(state_.size() * state_.size());
    add_prior_covariance(1);
    state_[kDefaultRung] = std::log(sample.rate);
    covariance(kDefaultRung, kDefaultRung) = 1;
    learned_at_s_ = sample.end_s;
  }
  const Rung lowest = std::ranges::max(sample.stays, {}, &Stay::rung).rung;
  if (!sample.dip && lowest > lowest_held_ && is_far_off(sample)) forget_below(lowest_held_);
  const bool is_stall = is_far_off(sample);
  // A dip is too brief and too deep to show that the work has changed.
  if (is_stall && sample.dip) return false;
  if (!is_stall && !sample.dip) lowest_held_ = std::max(lowest_held_, lowest);
  // Work that has changed may show only at the default, between samples that look as they did.
  int& stalls = std::ranges::count(sample.stays, kDefaultRung, &Stay::rung) > 0 ? stalls_at_default_ : stalls_below_;
  const int side = !is_stall ? 0 : surprise(sample).value().mean > 0 ? 1 : -1;
  stalls = side * stalls > 0 ? stalls + side : side;
  if (is_stall) return false;

  covariance(kDefaultRung, kDefaultRung) +=
      kRateDrift * kRateDrift * (sample.end_s - std::exchange(learned_at_s_, sample.end_s));
  // The equation is not linear, so it is solved a second time around the first answer.
  std::vector<double> state = state_, with_sample(state_.size());
  double variance = 0;
  for (int pass = 0; pass < 2; ++pass) {
    const Equation equation = equation_of(sample, state);
    variance = equation.variance;
    for (Rung rung = 0; rung < state.size(); ++rung) {
      with_sample[rung] = 0;
      for (const auto& [other, slope] : equation.slopes) with_sample[rung] += slope * covariance(other, rung);
      state[rung] = state_[rung] + with_sample[rung] * equation.residual / variance;
    }
  }
  state_ = std::move(state);
  narrow(with_sample, variance);
  return true;
}

bool Response::has_changed() const { return std::max(std::abs(stalls_at_default_), std::abs(stalls_below_)) >= 2; }

void Response::lose_rate() {
  beginning_.reset();
  covariance(kDefaultRung, kDefaultRung) += 1;
  stalls_at_default_ = stalls_below_ = 0;
}

Gaussian Response::total(std::span<const Stay> stays) const {
  if (state_.empty()) return prior_.total(stays);
  return sum_over(stays, state_, [&](Rung one, Rung other) { return covariance(one, other); });
}

double Response::noise_over(double interval_s) const { return std::hypot(noise_.deviation(), kRateDrift * interval_s); }

double Response::rate_deviation() const {
  return state_.empty() ? INFINITY : std::sqrt(covariance(kDefaultRung, kDefaultRung));
}

std::optional<double> Response::rate() const {
  return state_.empty() ? std::nullopt : std::optional(std::exp(state_[kDefaultRung]));
}

}  // namespace wattune
