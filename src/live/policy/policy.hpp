#pragma once

#include "base/watch_record.hpp"
#include "live/lane.hpp"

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
  not_free,
  refused
};
inline constexpr Names<Reason, 11> kReasonNames{"a reason",
                                                {"unknown_work", "baseline", "saving_up", "challenge", "look", "hold",
                                                 "idle", "safe_step", "latency", "not_free", "refused"}};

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
};

// What has been achieved so far, trials included.
struct Achieved {
  std::optional<Estimate> saved_j, slowdown;
  std::vector<LatencyResult> latencies;
  double idle_saved_j = 0;
};

// Chooses the next rungs. It only proposes: whatever the account cannot pay for is refused, so a fault in a policy can
// cost saving, but not the limit.
class Policy {
 public:
  virtual ~Policy() = default;

  virtual Proposal propose(const Situation& situation) = 0;

  // A server's work follows its load and not its clock, so its policy has figures of its own.
  virtual std::optional<Achieved> achieved() const { return std::nullopt; }
  // The server whose metrics it reads, if it does.
  virtual std::string server() const { return ""; }
};

}  // namespace wattune
