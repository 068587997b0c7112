#pragma once

#include "live/account.hpp"
#include "live/server/clock_history.hpp"
#include "live/server/clock_regression.hpp"
#include "live/server/server_reading.hpp"
#include "live/witness/challenge.hpp"

namespace wattune {

// Even a fixed number of clients seems a little open, since a reading may fall between an answer and the next request.
inline bool is_open_loop(double openness) { return openness > 0.5; }

// One kind of latency of one engine: how it depends on the clock, and what the clock has added to it. The account's
// seconds are those that requests have waited, so its slowdown is that of the mean latency at equal load.
class LatencyAccount {
 public:
  // The engine between two readings.
  struct Interval {
    double from_s = 0, to_s = 0;
    const EngineReading& change;
    double running_before = 0, running = 0;
    // 1 where requests come however slow the server is, and 0 where each waits for an answer to another.
    double openness = 1;

    bool is_open() const { return is_open_loop(openness); }
  };

  LatencyAccount(LatencyKind kind, const Ladder& ladder, std::optional<double> limit);

  // `default_mhz` is the highest clock that the work reaches.
  void see(const Interval& interval, const ClockHistory& history, double default_mhz);
  void age();
  void forget_challenges() { challenges_.clear(); }

  // The share of a step's time that a rung would add.
  Estimate step_loss_at(Rung rung) const;
  // The share of the latency that a rung would add under the present load, with what it adds to the queue.
  Estimate loss_at(Rung rung) const;
  // Whether it could pay for the worst that this rung can do in this time.
  bool can_pay(Rung rung, double seconds) const;
  // The credit that this takes.
  double reserve_s(Rung rung, double seconds) const;
  // The seconds of latency that come in so much time. It is never less than one latency, and the
  // requests in the queue have theirs still to come.
  double amount_in(double seconds) const { return std::max(flow_ * seconds, mean_s()) + waiting_ * mean_s(); }
  double flow() const { return flow_; }
  // The share of a token's latency that goes to other requests' prompts. It is 0 for the other kinds.
  double prompted_share() const { return prompted_share_; }
  double mean_s() const { return recent_count_ > 0 ? recent_sum_s_ / recent_count_ : 0; }

  // Of the mean latency so far.
  Estimate slowdown() const;

  LatencyKind kind() const { return kind_; }
  const Account& account() const { return account_; }
  const ClockRegression& regression() const { return regression_; }
  Challenge challenge_on(std::size_t gpu) const {
    return challenges_.contains(gpu) ? challenges_.at(gpu) : Challenge();
  }
  // How many samples it has learned from, in all and at the default.
  double samples() const { return samples_; }
  double default_samples() const { return default_samples_; }

 private:
  // What has come since the last sample.
  struct Pending {
    double from_s = 0, running_before = 0, prompt_tokens = 0, count = 0, sum_s = 0;
    // The steps that were too large to be decoding alone, and the sum of their buckets' edges.
    double large_steps = 0, large_step_tokens = 0;

    void add_large_steps(const std::map<double, double>& steps_up_to_tokens, double most_requests);
  };

  // What the samples of one dip have shown so far.
  struct DipAnswer {
    std::size_t gpu = 0;
    double weight = 0, weighted_shares = 0;
  };

  ClockRegression::Load load_of(const Pending& sample, const Interval& interval) const;
  std::size_t group_of(const Pending& sample) const;
  ClockHistory::Span span_of(const Pending& sample, const Interval& interval, const ClockHistory& history) const;
  double queue_share_of(const ClockRegression::Load& load, double value) const;
  void follow_queue(double share, double factor, const Pending& sample, const Interval& interval);
  void follow_dip(const ClockHistory::Span& span, double loss, double noise);
  void charge(const ClockHistory::Span& span, double sum_s);
  static constexpr double kLargestLoss = 0.95;
  double with_queue(double loss) const { return std::min(kLargestLoss, loss / (1 - queue_share_)); }
  Estimate lost_s(std::span<const Stay> stays) const;

  LatencyKind kind_;
  const Ladder* ladder_;
  double default_mhz_;
  ClockRegression regression_;
  Account account_;
  Stays with_queues_;  // the open entry's latencies, each weighted by what a loss there does to the queue
  std::map<std::size_t, Challenge> challenges_;
  std::optional<DipAnswer> dip_;

  std::optional<Pending> pending_;
  double recent_count_ = 0, recent_sum_s_ = 0, recent_s_ = 0, recent_queued_s_ = 0;
  double flow_ = 0, waiting_ = 0, prompted_share_ = 0;
  double queue_share_ = 0;  // as it would be at the default
  double samples_ = 0, default_samples_ = 0, seen_at_s_ = 0;
};

}  // namespace wattune
