#include "live/policy/server_policy.hpp"

#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

// Each of these trades saving against saving. Neither the limit nor a target depends on them.
struct ServerRules {
  // Credit is spent, and debt repaid, over this share of the server's age, and no sooner than over this many windows.
  double horizon_share = 0.2, horizon_windows = 10;
  // Credit that a quiet day has earned must not make an evening's requests slow.
  double most_limits_at_once = 1.5;
  // New evidence moves the price of the past, and must not keep sending the GPU to its default.
  double kept_share_of_doubt = 0.1;
  // The best rungs are worked out this often.
  double hold_s = 2;
  // The share of the time that goes to looks. It grows with the latencies' noise where there is a limit to prove.
  double look_factor = 0.7, least_look_share = 0.01, most_look_share = 0.25;
  // Until it has worked for this long, the power is looked at more often.
  double settled_s = 300;
  // A look waits no longer than this for a request, or for a kind of latency that has stopped coming.
  double longest_look_s = 30, patience_s = 8;
  // A look covers this much work beyond the power sensor's lag. The first is longer.
  double look_s = 0.75, baseline_s = 3;
  // A queue of this many requests that lasts will become misses.
  double lasting_queue = 4;
  // A dip spans more than two readings of the page.
  double window_s = 0.25, dip_s = 0.6;
};
constexpr ServerRules kServerRules;

// A request that finds the GPUs asleep has its first token at the default, before the clock comes down again.
double spared_share(const ServerAccount& server, const LatencyAccount& latency) {
  return latency.kind() == LatencyKind::first_token ? server.asleep_share() : 0;
}

}  // namespace

double ServerPolicy::look_share(const ServerAccount& server) const {
  // The power's part of the saving is known well enough after some looks, so they grow rarer.
  double share =
      kServerRules.least_look_share * std::max(1.0, std::sqrt(kServerRules.settled_s / std::max(1.0, server.work_s())));
  const double limit = server.goal().max_slowdown.value_or(INFINITY);
  for (const Engine* engine : server.engines()) {
    for (const LatencyAccount* account : engine->accounts()) {
      // Looks cost in proportion to their share, and the margin that they remove falls with its root.
      const double relative_noise = account->regression().noise() / (limit * std::sqrt(1 + account->samples()));
      share = std::max(share, std::min(kServerRules.most_look_share,
                                       kServerRules.look_factor * std::cbrt(relative_noise * relative_noise)) *
                                  (1 - spared_share(server, *account)));
    }
  }
  return share;
}

bool ServerPolicy::is_looking(const Situation& situation) {
  const ServerAccount& server = *situation.server;
  if (!look_ && situation.now_s >= next_look_s_) {
    look_ = {server.work_s() + (next_look_s_ == 0 ? kServerRules.baseline_s : kServerRules.look_s + card_.power_lag_s)};
    look_began_s_ = situation.now_s;
    for (const Engine* engine : server.goal().max_slowdown ? server.engines() : std::vector<const Engine*>{}) {
      for (const LatencyAccount* account : engine->accounts())
        look_->until_samples[account] = account->default_samples() + 1;
    }
  }
  if (!look_) return false;
  bool is_complete = server.work_s() >= look_->until_work_s;
  // A latency that has stopped coming must not keep the look open.
  const bool has_patience = server.work_s() < look_->until_work_s + kServerRules.patience_s;
  for (const Engine* engine : has_patience ? server.engines() : std::vector<const Engine*>{}) {
    for (const LatencyAccount* account : engine->accounts()) {
      const auto wanted = look_->until_samples.find(account);
      is_complete =
          is_complete && (wanted == look_->until_samples.end() || account->default_samples() >= wanted->second);
    }
  }
  if (!is_complete) return true;
  look_.reset();
  const double took_s =
      next_look_s_ == 0 ? kServerRules.look_s : std::min(situation.now_s - look_began_s_, kServerRules.longest_look_s);
  next_look_s_ = situation.now_s + took_s * (1 / look_share(server) - 1) * (0.5 + uniform_from(random_));
  return false;
}

ServerPolicy::Rungs ServerPolicy::best_rungs(const Situation& situation) const {
  const ServerAccount& server = *situation.server;
  const Lane& lane = situation.lanes.front();
  const std::vector<const Engine*> engines = server.engines();
  if (engines.empty()) return {};
  Rung lowest_working = card_.ladder.size() - 1, lowest_resting = lowest_working;
  const double held = 1 - look_share(server);
  for (const Engine* engine : server.goal().max_slowdown ? engines : std::vector<const Engine*>{}) {
    for (const LatencyAccount* account : engine->accounts()) {
      const Rung lowest = lowest_for(*account, held * (1 - spared_share(server, *account)),
                                     loss_of(kServerRules.most_limits_at_once * *server.goal().max_slowdown));
      lowest_working = std::min(lowest_working, lowest);
      // A page that shows no first token cannot show what a lower clock in the rests does to it.
      if (account->kind() != LatencyKind::token || engine->accounts().size() == 1)
        lowest_resting = std::min(lowest_resting, lowest);
    }
  }
  const auto cheapest = [](Rung lowest, const auto& cost_at) {
    std::pair<double, Rung> best{cost_at(kDefaultRung), kDefaultRung};
    for (Rung rung = 1; rung <= lowest; ++rung) best = std::min(best, {cost_at(rung), rung});
    return best.second;
  };
  return {cheapest(lowest_working,
                   [&](Rung rung) { return server.energy().working_cost_at(rung, *engines.front(), lane); }),
          cheapest(lowest_resting, [&](Rung rung) { return server.energy().resting_cost_at(rung, lane); })};
}

// `held` is the share of the time that does not go to looks.
Rung ServerPolicy::lowest_for(const LatencyAccount& latency, double held, double most_loss) const {
  const Account& account = latency.account();
  const double horizon_s = std::max(kServerRules.horizon_share * account.work_s(),
                                    kServerRules.horizon_windows * latency.amount_in(kServerRules.window_s));
  const Estimate lost_s = account.total().lost_s;
  const double spare_s = account.credit_s() - kServerRules.kept_share_of_doubt * (lost_s.high - lost_s.value);
  const auto can_afford = [&](Rung rung) {
    // A witness grows sharper while a rung is held, so only half of its doubt is expected to be charged.
    const Estimate loss = latency.loss_at(rung);
    const double charged = latency.regression().is_ready() ? (loss.value + loss.high) / 2 : loss.high;
    return loss.value <= most_loss && latency.can_pay(rung, 2 * kServerRules.window_s) &&
           account.earning(held * charged) +
                   (spare_s - latency.reserve_s(rung, 2 * kServerRules.window_s)) / horizon_s >=
               0;
  };
  Rung rung = kDefaultRung;
  while (rung + 1 < card_.ladder.size() && can_afford(rung + 1)) ++rung;
  return rung;
}

Rung ServerPolicy::lowest_for_targets(const Situation& situation, bool is_resting) const {
  double fall = 1;
  for (const Engine* engine : situation.server->engines()) {
    for (const LatencyBudget& budget : engine->budgets()) {
      if (!is_resting || budget.target().kind != LatencyKind::token) fall = std::min(fall, budget.allowed_fall());
      if (engine->lasting_queue() >= kServerRules.lasting_queue && is_open_loop(engine->openness())) fall = 0;
    }
  }
  const double default_mhz = situation.lanes.front().highest_mhz();
  Rung rung = kDefaultRung;
  while (rung + 1 < card_.ladder.size() && card_.ladder.fall(rung + 1, default_mhz) <= fall) ++rung;
  return fall > 0 ? rung : kDefaultRung;
}

std::optional<Dip> ServerPolicy::wanted_dip(const Situation& situation) {
  const ServerAccount& server = *situation.server;
  const Lane& lane = situation.lanes.front();
  if (dip_ && situation.now_s < dip_until_s_ && !server.speaks_for(dip_->gpu)) return dip_;
  dip_.reset();
  const auto is_ready = [](const Engine* engine) {
    return engine->main_account() != nullptr && engine->main_account()->regression().is_ready();
  };
  if (server.work_s() < next_dip_work_s_ || std::ranges::none_of(server.engines(), is_ready)) return std::nullopt;
  std::optional<std::size_t> next;
  for (const std::size_t gpu : lane.gpus()) {
    if (!server.speaks_for(gpu) && (!next || dips_[gpu] < dips_[*next])) next = gpu;
  }
  const Rung rung = card_.ladder.nearest(lane.highest_mhz() / 2);
  if (!next || lane.last_window().is_resting ||
      !server.can_pay_for_dip(rung, kServerRules.dip_s + situation.reaction_s))
    return std::nullopt;
  // The more often a page has failed, the longer it waits for its next challenge.
  next_dip_work_s_ = server.work_s() +
                     kServerRules.dip_s * std::pow(server.is_refuted_for(*next) ? 4 : 1.5, std::min(++dips_[*next], 8));
  dip_until_s_ = situation.now_s + kServerRules.dip_s - kTickS;
  return dip_ = Dip{*next, rung};
}

Proposal ServerPolicy::propose(const Situation& situation) {
  const auto only = [](const Pick& pick) { return Proposal{{pick}, kServerRules.window_s}; };
  const Lane& lane = situation.lanes.front();
  if (const auto dip = wanted_dip(situation)) return only({kDefaultRung, Reason::challenge, dip});
  if (std::ranges::none_of(lane.gpus(), [&](std::size_t gpu) { return situation.server->speaks_for(gpu); }))
    return only({kDefaultRung, Reason::saving_up});
  if (situation.server->is_asleep()) return only({kDefaultRung, Reason::idle});
  const bool is_resting = lane.last_window().is_resting;
  // Where there is no limit to prove, a look needs only the work's power, and the rests have looks of their own.
  if (is_looking(situation) &&
      (!is_resting || (!look_->until_samples.empty() && situation.now_s < look_began_s_ + kServerRules.longest_look_s)))
    return only({kDefaultRung, Reason::look});
  // A rung that the account would refuse gives way to a higher one, and not to the default.
  if (situation.now_s >= best_until_s_ ||
      !situation.server->can_pay(is_resting ? best_.resting : best_.working, 2 * kServerRules.window_s)) {
    best_ = best_rungs(situation);
    best_until_s_ = situation.now_s + kServerRules.hold_s;
  }
  if (is_resting && lane.idleness().wants_a_look()) return only({kDefaultRung, Reason::idle});
  return only({std::min(is_resting ? best_.resting : best_.working, lowest_for_targets(situation, is_resting)),
               is_resting ? Reason::idle : Reason::latency});
}

}  // namespace wattune
