#pragma once

#include <set>

#include "live/achieved.hpp"
#include "live/server/server_energy.hpp"

namespace wattune {

// A server's throughput follows its load and not its clock, so this takes the place of the lane's account. The limit is
// kept for each engine's mean latencies, and each target by a budget of misses. A GPU is lowered only while the page
// counts its work, and only if the page has been shown to speak for it.
class ServerAccount {
 public:
  // Whoever reads the page does so about this often, and only while `wants_page`.
  static constexpr double kReadEveryS = 0.25;

  // A queue that no page shows may multiply the delay of a GPU's work by this much.
  static constexpr double kUnseenQueueFactor = 10.0 / 3;

  ServerAccount(const Card& card, ServerGoal goal) : card_(card), goal_(std::move(goal)), energy_(card) {}

  void see(const Glance& glance, const Lane& lane);
  // The lane has just been charged for its last window.
  void see_window(const Lane& lane);

  // An idle server is left in peace, since a request for its page may keep its model awake.
  bool wants_page() const;
  // Why no GPU may be lowered at present, whatever a policy would like; empty if they may.
  std::string why_held() const;
  // For the worst that the rung can do in this time.
  bool can_pay(Rung rung, double seconds) const;
  bool can_pay_for_dip(Rung rung, double seconds) const;

  bool speaks_for(std::size_t gpu) const { return proven_.contains(gpu); }
  // Every latency has failed to slow down with this GPU.
  bool is_refuted_for(std::size_t gpu) const;

  // Those that have worked of late, the busiest first.
  std::vector<const Engine*> engines() const;
  const ServerEnergy& energy() const { return energy_; }
  const ServerGoal& goal() const { return goal_; }
  const std::string& server() const { return server_; }
  // No request is there at this moment, and the GPUs have left their working clock by themselves, so that no ceiling
  // would save anything. And the recent share of such moments.
  bool is_asleep() const { return is_asleep_; }
  double asleep_share() const { return asleep_share_; }
  // The seconds for which the GPUs have worked.
  double work_s() const { return work_s_; }

  // The saving is that of the work alone. There are no figures while the page speaks for no GPU.
  Achieved achieved() const;

 private:
  void follow_sleep(const Glance& glance, double seconds);
  void take(const PageNews& news, double now_s);
  void take(const ServerReading& reading, bool counts_from_start, double now_s);
  bool has_stopped_following() const;
  void check_challenges(std::size_t gpus);
  std::string why_a_target_holds_it() const;

  const Card& card_;
  ServerGoal goal_;
  std::string server_, trouble_;
  std::map<std::string, Engine> engines_;
  ServerEnergy energy_;
  ClockHistory history_;
  bool is_asleep_ = false;
  double asleep_share_ = 0, followed_s_ = 0;

  // The GPUs for which the page speaks, and those of them on which its own processes compute.
  std::set<std::size_t> proven_, owned_;
  // For any other, nobody knows whose work a dip slows, so it is paid for from the GPU's own time.
  Account unproven_{Goal{}.max_slowdown.value() / kUnseenQueueFactor};
  double default_mhz_ = 0;

  std::optional<double> now_s_, read_at_s_;
  double moved_at_s_ = 0, worked_at_s_ = 0, aged_at_s_ = 0;
  // In working time: since the page last moved, what is usual for that, since it was last read, and all.
  double uncounted_s_ = 0, usual_uncounted_s_ = 0, unread_s_ = 0, work_s_ = 0;
  double unseen_s_ = 0;  // whose requests went with a server that has restarted
  double output_tokens_ = 0, requests_ = 0;
  bool knows_requests_ = true;
};

}  // namespace wattune
