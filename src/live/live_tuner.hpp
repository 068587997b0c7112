#pragma once

#include <functional>
#include <memory>

#include "live/policy/policy.hpp"

namespace wattune {

// Steers a job that runs once. It has no I/O, clock or thread. For each window it charges the account, asks the policy,
// and lets the account allow or refuse; docs/limit.md says why that keeps the limit.
class LiveTuner {
 public:
  using PolicyMaker = std::function<std::unique_ptr<Policy>(const Card&)>;
  // Sees each lane once its window has been charged and its next choice made.
  using Tracer = std::function<void(const Lane&, const Pick&)>;

  // Without a maker, the policy is the usual one for a job or a server.
  LiveTuner(Card card, const Goal& goal, double start_s, const PolicyMaker& make_policy = {});
  LiveTuner(const LiveTuner&) = delete;
  LiveTuner& operator=(const LiveTuner&) = delete;

  // Comes before the first glance: enters time that the job has already worked, with what that cost.
  void carry_over(double work_s, const Price& price);
  // The same for a job that another tuner has steered so far.
  void take_over(Account account);
  // This comes before the first glance too. The job is a server, whose pages come with the glances.
  void judge_as_server(ServerGoal goal);
  // And so does this.
  void recall(std::vector<Lesson> lessons) { lessons_ = std::move(lessons); }
  void trace_with(Tracer tracer) { tracer_ = std::move(tracer); }

  // True if it has ended a window, so that the rungs may have changed. The job may take up more GPUs, at the end of
  // the glance's list.
  bool tick(const Glance& glance);
  // The two halves of that, for a caller that cannot end a window at any moment.
  void see(const Glance& glance);
  void end_window();
  // Charges what is left of the last window.
  void finish();
  // The same, for a tuner or lanes that take over. Gives the accounts as one.
  Account close_accounts();

  // For each of the job's GPUs.
  const std::vector<Rung>& rungs() const { return rungs_; }
  // The power at which this GPU's present work runs at its rung. Nothing at the default, or for unknown work.
  std::optional<double> power_limit_w(std::size_t gpu) const;
  // Whether a power budget that holds this GPU down should let its job run at the default for a moment.
  bool wants_default(std::size_t gpu) const;
  // Whether closer glances would give an idle GPU its clock back sooner, and so make its waking cheaper.
  bool awaits_waking() const;
  // For how long the rungs are meant to stay.
  double planned_s() const { return until_s_ - now_s_; }

  // Of several independent jobs, the slowdown is the worst.
  Achieved achieved() const;
  // For the job's next run.
  std::vector<Lesson> lessons() const;
  // Null for a job.
  const ServerAccount* server() const { return server_ ? &*server_ : nullptr; }
  const Card& card() const { return card_; }
  const std::list<Lane>& lanes() const { return lanes_; }
  const Lane& lane_of(std::size_t gpu) const;
  // For a job whose GPUs it sees only as their sum.
  void use_slack(double least_share) { lanes_.front().use_slack(least_share); }
  void check_slack(bool has_moved) { lanes_.front().check_slack(has_moved); }
  const std::vector<Pick>& choices() const { return choices_; }

 private:
  void take_up_gpus(std::size_t count);
  void charge_windows();
  void part_independent_gpus();
  void choose();
  bool can_pay(const Lane& lane, const Pick& choice, double seconds) const;

  Card card_;
  Goal goal_;
  std::unique_ptr<Policy> policy_;
  bool has_own_policy_;
  std::optional<ServerAccount> server_;
  Tracer tracer_;
  Account opening_;
  std::vector<Lesson> lessons_;
  std::list<Lane> lanes_;
  std::vector<Pick> choices_;
  std::vector<Rung> rungs_;
  Freedom freedom_ = Freedom::none;
  double now_s_, until_s_, reaction_s_ = 0;
};

}  // namespace wattune
