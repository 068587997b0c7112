#pragma once

#include <cmath>
#include <deque>

#include "live/window.hpp"

namespace wattune {

// Every interval of the live tuner reaches this many standard errors to either side, and so holds 95% of the time.
inline constexpr double kErrorsInInterval = 1.96;

struct Gaussian {
  double mean = 0, deviation = 0;
};

// What is expected before any evidence: by what share a rate lies below the default's at each rung.
struct ResponsePrior {
  std::vector<double> fall;  // of the clock, as a share
  std::vector<double> mean;
  double slope_deviation = 0;  // of the rate's fall against the clock's

  Gaussian total(std::span<const Stay> stays) const;
  double covariance(Rung one, Rung other) const;
};

// How much a rate scatters, from samples at the same clock. Neighbours show its quick noise, and samples further apart
// show whether it also wanders.
class RateNoise {
 public:
  void see(double log_rate, double seconds, double fall);

  bool is_known() const;
  // Of the rate's logarithm over one second. It is made larger while few samples stand behind it.
  double deviation() const { return deviation_; }

 private:
  struct Seen {
    double log_rate, seconds, fall;
  };

  std::deque<Seen> seen_;        // at one clock, the newest last
  std::deque<Seen> first_seen_;  // at any clock, until the noise is known
  std::deque<double> near_differences_, far_differences_;
  double deviation_ = 0;
};

// Learns how one rate, such as a counter's or the power, depends on the clock. It is a Kalman filter whose state is the
// rate at the default, which may drift, and the share of it that is lost at each rung. So a sample may span any mix of
// clocks, and memory does not grow with time.
class Response {
 public:
  explicit Response(ResponsePrior prior) : prior_(std::move(prior)) {}

  // Samples wait here until it is known how much they scatter. Gives those that are ready to be learned.
  std::vector<RateSample> admit(RateSample sample);

  // By how much the logarithm of the sample's rate lies above what its stays would lead one to expect.
  std::optional<Gaussian> surprise(const RateSample& sample) const;
  // False if the sample is left out as a stall.
  bool learn(const RateSample& sample);
  // Takes in what an earlier run has found at one rung. A sample has been learned by now.
  void recall(Rung known, const Gaussian& loss);
  // Stalls have kept coming, so the work is no longer the one that was learned.
  bool has_changed() const;
  // Keeps the response, and learns the rate at the default afresh.
  void lose_rate();
  // Lets the response have drifted for an hour.
  void age();

  // The sum of the lost shares over these stays.
  Gaussian total(std::span<const Stay> stays) const;
  // The lowest clock at which it has learned, dips aside.
  Rung lowest_held() const { return lowest_held_; }
  // The noise as it seems in samples of this length, over which the rate also drifts.
  double noise_over(double interval_s) const;
  const RateNoise& noise() const { return noise_; }
  // At the default. Nothing before the first sample.
  std::optional<double> rate() const;
  double rate_deviation() const;  // as a share

 private:
  // The sample's equation, made linear around one state.
  struct Equation {
    std::vector<std::pair<Rung, double>> slopes;
    double residual = 0, variance = 0;
  };

  // What has been learned so far, for as long as the noise rests on few samples.
  struct Beginning {
    std::vector<RateSample> samples;
    std::vector<std::pair<Rung, Gaussian>> recalled;
    double least_noise;  // that any of the samples was weighed by
  };

  void learn_again();
  bool take_in(const RateSample& sample);
  Equation equation_of(const RateSample& sample, const std::vector<double>& state) const;
  bool is_far_off(const RateSample& sample) const;
  double& covariance(Rung one, Rung other) { return covariances_[one * state_.size() + other]; }
  double covariance(Rung one, Rung other) const { return covariances_[one * state_.size() + other]; }
  void add_prior_covariance(double share);
  void forget_below(Rung held);
  void narrow(const std::vector<double>& with_evidence, double variance);

  ResponsePrior prior_;
  RateNoise noise_;
  std::vector<RateSample> waiting_;
  std::optional<Beginning> beginning_ = Beginning{.least_noise = INFINITY};
  // Nothing is lost at the default, so that rung's place holds the logarithm of the rate there.
  std::vector<double> state_, covariances_;
  double learned_at_s_ = 0;
  Rung lowest_held_ = kDefaultRung;
  int stalls_at_default_ = 0, stalls_below_ = 0;  // in a row, and negative for a rate that was too low
};

}  // namespace wattune
