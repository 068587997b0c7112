#pragma once

#include <random>

#include "live/policy/policy.hpp"

namespace wattune {

// For a server. It has one rung for the work and one for the rests, which only a request's first token meets. Of the
// pairs that the latencies can afford, it holds the one that uses the least energy. It looks at the default now and
// then, and challenges the page where that may be another GPU's.
class ServerPolicy : public Policy {
 public:
  explicit ServerPolicy(const Card& card) : card_(card) {}

  Proposal propose(const Situation& situation) override;

 private:
  struct Rungs {
    Rung working = kDefaultRung, resting = kDefaultRung;
  };

  // A look lasts until the power reading and each latency have shown the default.
  struct Look {
    double until_work_s = 0;
    std::map<const LatencyAccount*, double> until_samples;
  };

  Rungs best_rungs(const Situation& situation) const;
  Rung lowest_for(const LatencyAccount& latency, double held, double most_loss) const;
  Rung lowest_for_targets(const Situation& situation, bool is_resting) const;
  std::optional<Dip> wanted_dip(const Situation& situation);
  bool is_looking(const Situation& situation);
  double look_share(const ServerAccount& server) const;

  const Card& card_;
  Rungs best_;
  double best_until_s_ = 0;

  std::optional<Look> look_;
  double look_began_s_ = 0, next_look_s_ = 0;
  // Looks come at uneven times, so that they cannot fall in step with the load.
  std::mt19937_64 random_;

  std::optional<Dip> dip_;
  double dip_until_s_ = 0, next_dip_work_s_ = 0;
  std::map<std::size_t, int> dips_;  // by GPU
};

}  // namespace wattune
