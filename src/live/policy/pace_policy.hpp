#pragma once

#include <random>

#include "live/policy/policy.hpp"
#include "live/policy/spending.hpp"

namespace wattune {

// For a job that has a pace. For each kind of work, and for rests, it holds the rung that saves most at the loss that
// the account earns. It challenges the witnesses that could let it go lower, and looks at the default often enough to
// keep them honest.
class PacePolicy : public Policy {
 public:
  PacePolicy(const Card& card, const Goal& goal) : card_(card), goal_(goal) {}

  Proposal propose(const Situation& situation) override;

  // What one second's work costs at a rung, by the goal, as a share of what it costs at the default.
  static double cost_at(Rung rung, double loss, const WorkKind& kind, const Goal& goal, std::size_t gpus);

 private:
  // The rung that a lane returns to.
  struct Base {
    Rung rung = kDefaultRung;
    Account::Entry kind = 0;
    double until_s = 0;
    bool wants_more = true;   // it is the limit that keeps the lane from a better rung
    double rest_until_s = 0;  // a rest's rung is kept too
  };

  struct Looks {
    double seconds = 0, share = 0;
  };

  struct WantedDip {
    Dip dip;
    double seconds = 0;
  };

  Pick base_for(const Lane& lane, const Situation& situation, Base& base) const;
  std::optional<Rung> untried_result(const Lane& lane, const WorkKind& kind) const;
  Offers offers_for(const Lane& lane, const WorkKind& kind, double reaction_s) const;
  Offers offers_for_rests(const Lane& lane, double reaction_s) const;
  // A null kind stands for the rests.
  Allotment allotment_for(const Lane& lane, const WorkKind* kind, double reaction_s) const;
  Pick rest_for(const Lane& lane, const Pick& in_force, double reaction_s, Base& base) const;
  std::optional<WantedDip> wanted_dip(const Lane& lane, const WorkKind& kind, Rung base) const;
  double doubt_of(const Witness& witness, const WorkKind& kind) const;
  Looks looks_for(const Lane& lane, const WorkKind& kind) const;
  void hold_what_is_in_force(const Situation& situation, Proposal& proposal);
  Proposal go_on(Proposal proposal, double now_s);
  double window_s() const;
  double baseline_s() const;
  double scale() const;

  const Card& card_;
  Goal goal_;
  std::vector<Base> bases_;
  // A look or a dip that is under way.
  std::vector<Pick> excursion_;
  double excursion_until_s_ = 0;
  // Looks come at uneven times, so that they cannot fall in step with the job.
  std::mt19937_64 random_;
  double next_look_share_ = 1;
};

}  // namespace wattune
