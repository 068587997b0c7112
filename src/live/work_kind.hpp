#pragma once

#include "live/account.hpp"
#include "live/slack_map.hpp"
#include "live/witness/witness.hpp"

namespace wattune {

// What is expected of a GPU's power before any evidence, while it works and while it is idle.
ResponsePrior power_prior(const Ladder& ladder, double default_mhz, bool is_working);

// The price of some time, given what it lost and the sum of the shares by which its power fell.
Price price_of(const Usage& usage, const Estimate& lost_s, const Gaussian& power_fall_s, double host_power_w);

// The loss where no witness shows less.
Estimate unwitnessed_lost_s(std::span<const Stay> stays, const Ladder& ladder, double default_mhz);

// All that has been learned about one kind of work on some GPUs. It is kept for when that work comes back.
class WorkKind {
 public:
  // How this work has been run, in seconds of it.
  struct History {
    double age_s = 0, looked_at_s = 0;
    Stays stays;
    std::map<std::size_t, double> dipped_s, dipped_at_s;  // by GPU
  };

  // The window is a steady one at the default. `gpus` are numbers among the job's.
  WorkKind(Account::Entry id, const Ladder& ladder, std::vector<std::size_t> gpus, const Window& first);

  // Whether the window looks like this work, to within these shares of the power and of the time.
  bool matches(const Window& window, const Signature& tolerance) const;
  // Whether one window at the default could match both this work and work with that signature.
  bool overlaps(const Signature& other, const Signature& tolerance) const;
  // Whether a counter that it is judged by has stood still for too long.
  bool misses_a_counter(const Window& window) const;
  // The window did not match, but the same work has gone on after it. If only its power was off, that is now allowed.
  void excuse(const Window& window, Signature tolerance);
  // Keeps those lessons of an earlier run whose work looked like this, to within these shares.
  void recall(std::span<const Lesson> lessons, const Signature& tolerance);
  // Nothing unless a counter has been believed for all the GPUs.
  std::optional<Lesson> lesson() const;
  void see(const Window& window);
  // Learns from what the window has completed since `from_s`. Gives the idle time that was part of the job's steps.
  double learn(const Window& window, double from_s);
  // A witness that is believed no longer says what it used to.
  bool has_changed() const;
  void age();

  // From now on, the GPUs that wait get lower clocks. What was learned without that is dropped.
  void use_slack(const SlackMap& map, std::vector<double> shares);
  // For the GPU at this place in the list.
  Rung rung_for(std::size_t place, Rung rung) const;

  Estimate lost_s(std::span<const Stay> stays) const;
  Gaussian power_fall_s(std::span<const Stay> stays) const { return power_.total(stays); }
  std::optional<double> power_w_at(Rung rung) const;
  // The believed witness with the least doubt over all the stays so far; null if there is none.
  const Witness* witness_for(std::size_t gpu) const;
  // The quietest of the believed counters; null if there is none.
  const Witness* counter_for(std::size_t gpu) const;

  Account::Entry id() const { return id_; }
  double default_mhz() const { return default_mhz_; }
  // How a power budget holds it down even at its default.
  Shortage shortage() const { return {default_mhz_, shortage_.fall, shortage_.worst_fall, shortage_.power_fall}; }
  const Signature& signature_at(Rung rung) const { return signatures_.at(rung); }
  const std::vector<Signature>& first_signatures() const { return first_signatures_; }
  const SlackMap& slack() const { return slack_; }
  const std::vector<double>& shares() const { return shares_; }
  const History& history() const { return history_; }
  const std::map<Source, Witness>& witnesses() const { return witnesses_; }

 private:
  using Figure = std::optional<double> Signature::*;

  std::pair<double, double> range_of(Figure figure, double steepest, Rung rung) const;
  ResponsePrior speed_prior() const;
  Witness& witness(Source source);
  std::pair<const Witness*, Estimate> judge(std::size_t gpu, std::span<const Stay> stays) const;

  Account::Entry id_;
  const Ladder* ladder_;
  std::vector<std::size_t> gpus_;
  double default_mhz_;
  Shortage shortage_;
  std::vector<Signature> signatures_;  // by rung
  std::vector<Signature> first_signatures_;
  double power_spread_ = 0;
  SlackMap slack_;
  std::vector<double> shares_;
  Response power_;
  std::map<Source, Witness> witnesses_;
  std::vector<Lesson> lessons_;
  History history_;
};

}  // namespace wattune
