#pragma once

#include "live/lane.hpp"
#include "live/server/server_account.hpp"

namespace wattune {

// Why a rung is chosen, as the trace shows it.
enum class Reason {
  unknown_work,
  baseline,
  saving_up,
  challenge,
  look,
  hold,
  idle,
  safe_step,
  latency,
  budget,
  not_free,
  refused
};
inline constexpr Names<Reason, 12> kReasonNames{"a reason",
                                                {"unknown_work", "baseline", "saving_up", "challenge", "look", "hold",
                                                 "idle", "safe_step", "latency", "budget", "not_free", "refused"}};

// What one lane is to do in the next window.
struct Pick {
  Rung rung = kDefaultRung;
  Reason reason = Reason::hold;
  std::optional<Dip> dip;

  Rung lowest() const { return dip ? std::max(rung, dip->rung) : rung; }
};

struct Proposal {
  std::vector<Pick> choices;  // for each lane
  double seconds = 0;
};

// What a policy may go by.
struct Situation {
  const std::list<Lane>& lanes;
  const std::vector<Pick>& in_force;
  Freedom freedom = Freedom::full;
  double now_s = 0, reaction_s = 0;
  const ServerAccount* server = nullptr;  // null for a job
};

// Chooses the next rungs. It only proposes: whatever the account cannot pay for is refused, so a fault in a policy can
// cost saving, but not the limit.
class Policy {
 public:
  virtual ~Policy() = default;

  virtual Proposal propose(const Situation& situation) = 0;
};

}  // namespace wattune
