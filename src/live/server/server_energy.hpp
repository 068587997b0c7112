#pragma once

#include "live/lane.hpp"
#include "live/server/engine.hpp"

namespace wattune {

// What a server's work has saved, against the same requests at the default. A lower clock draws less power, but keeps
// the GPU busy for longer. How much longer depends on the load: where requests keep coming, the batches only grow.
class ServerEnergy {
 public:
  static constexpr double kRecentLoadS = 30;

  explicit ServerEnergy(const Card& card);

  // The page has moved. `engine` is the busiest.
  void see_page(const Engine& engine, double prompt_tokens, const ClockHistory::Span& since);
  void see_window(const Lane& lane, const ClockHistory& history);
  void age();

  // What the present load would use at these rungs, one while it works and one in its rests, as a share of the
  // default's energy. The two are added up.
  double working_cost_at(Rung rung, const Engine& engine, const Lane& lane) const;
  double resting_cost_at(Rung rung, const Lane& lane) const;

  // Of one GPU. Nothing until the power has been read.
  std::optional<double> power_w_at(Rung rung, const Lane& lane) const;

  // The saving in idle time is the lane's.
  Estimate saved_j() const { return account_.total().saved_j; }
  const ClockRegression& power() const { return power_; }
  // Of late.
  double resting_share() const { return recent_s_ > 0 ? recent_rest_s_ / recent_s_ : 0; }

 private:
  Estimate checked_by_looks(const Estimate& saved_j, double modelled_default_w) const;
  double idle_w_at(Rung rung, const Lane& lane) const;

  const Card& card_;
  ClockRegression power_;
  ClockRegression power_in_looks_;  // from the default alone
  Account account_{std::nullopt};

  // The busy time that the default would not have needed, and the part of it that it would have spent idle.
  Estimate lost_s_;
  double idle_instead_s_ = 0;
  // The spell of work that is under way.
  double spell_s_ = 0, spell_lost_s_ = 0;

  double recent_s_ = 0, recent_rest_s_ = 0, recent_default_requests_s_ = 0, recent_default_busy_s_ = 0;
  // The rate of prompt tokens and the logarithm of the batch: now, and of late.
  ClockRegression::Load load_{1}, recent_load_{1};
  ClockRegression::Load summed_load_{};  // over the working time of the open entry
};

}  // namespace wattune
