#include "live/server/server_account.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "live/server/metrics_page.hpp"

namespace wattune {
namespace {

// An engine that has not worked for this long, while another has, no longer has a say in the clock.
constexpr double kEngineIdleS = 600;
constexpr double kAgeEveryS = 3600;

// One that is missed comes first, then one that is not proven, and then the one that has the least room.
bool is_worse(const LatencyResult& one, const LatencyResult& other) {
  const auto rank = [](const LatencyResult& result) {
    return std::pair(!result.met ? 1 : *result.met ? 2 : 0, result.share_within.value_or(-result.mean_s.value_or(0)));
  };
  return rank(one) < rank(other);
}

}  // namespace

void ServerAccount::see(const Glance& glance, const Lane& lane) {
  if (!now_s_) aged_at_s_ = moved_at_s_ = worked_at_s_ = glance.t_s;
  ClockHistory::Moment moment{glance.t_s, glance.t_s - std::exchange(now_s_, glance.t_s).value_or(glance.t_s)};
  moment.is_doubtful = glance.is_doubtful;
  default_mhz_ = lane.highest_mhz();
  for (std::size_t gpu = 0; gpu < glance.gpus.size(); ++gpu) {
    const Glimpse& seen = glance.gpus[gpu];
    if (speaks_for(gpu)) moment.rung = std::max(moment.rung, seen.rung);
    if (speaks_for(gpu) || proven_.empty()) moment.working = std::max(moment.working, seen.working);
    if (!speaks_for(gpu) && seen.rung != kDefaultRung) moment.dipped_gpu = gpu, moment.dip_rung = seen.rung;
  }
  history_.add(moment);
  const double worked_s = moment.working * moment.seconds;
  work_s_ += worked_s, uncounted_s_ += worked_s, unread_s_ += worked_s;
  if (worked_s > 0) worked_at_s_ = glance.t_s;
  unproven_.charge({}, {{{kDefaultRung, worked_s}}}, true);
  const double lost_s = worked_s * card_.ladder.worst_loss(moment.dip_rung, default_mhz_);
  unproven_.correct({lost_s / 2, 0, lost_s});

  if (glance.page) take(*glance.page, glance.t_s);
  follow_sleep(glance, moment.seconds);
  if (glance.page && owned_.size() < glance.gpus.size()) check_challenges(glance.gpus.size());
  if (glance.t_s < aged_at_s_ + kAgeEveryS) return;
  aged_at_s_ = glance.t_s;
  energy_.age();
  for (auto& [name, engine] : engines_) engine.age();
}

// A GPU also stands still between two steps, so the page has to agree.
void ServerAccount::follow_sleep(const Glance& glance, double seconds) {
  const auto has_requests = [](const auto& entry) { return entry.second.running() > 0; };
  const auto sleeps = [&](const Glimpse& gpu) {
    return gpu.working == 0 && gpu.mhz && *gpu.mhz < card_.ladder.mhz(gpu.order) / 2;
  };
  is_asleep_ = std::ranges::all_of(glance.gpus, sleeps) && std::ranges::none_of(engines_, has_requests);
  followed_s_ = std::min(ServerEnergy::kRecentLoadS, followed_s_ + seconds);
  if (followed_s_ > 0)
    asleep_share_ = std::lerp(asleep_share_, is_asleep_ ? 1 : 0, std::min(1.0, seconds / followed_s_));
}

void ServerAccount::take(const PageNews& news, double now_s) {
  trouble_ = news.trouble;
  if (!news.reading) return;
  owned_ = {news.own_gpus.begin(), news.own_gpus.end()};
  proven_.insert(owned_.begin(), owned_.end());
  take(*news.reading, news.counts_from_start || read_at_s_, now_s);
}

void ServerAccount::take(const ServerReading& reading, bool counts_from_start, double now_s) {
  server_ = reading.server;
  const double before_s = std::exchange(read_at_s_, now_s).value_or(now_s - kTickS);
  double prompt_tokens = 0;
  int moved = 0;
  for (const auto& [name, figures] : reading.engines) {
    if (engines_.size() >= 2 * kMostEngines && !engines_.contains(name))
      engines_.erase(
          std::ranges::min_element(engines_, {}, [](const auto& entry) { return entry.second.worked_at_s(); }));
    Engine& engine =
        engines_.try_emplace(name, card_.ladder, goal_, counts_from_start ? EngineReading{} : figures, before_s)
            .first->second;
    const EngineReading change = engine.see(figures, now_s, history_, default_mhz_);
    if (engine.has_restarted() && unread_s_ > overdue_after_s(kReadEveryS)) unseen_s_ += std::exchange(unread_s_, 0);
    moved += change.has_worked() ? 1 : 0;
    prompt_tokens += change.prompt_tokens;
    output_tokens_ += change.output_tokens;
    requests_ +=
        std::max(change.count_of(LatencyKind::request),
                 change.latencies.contains(LatencyKind::request) ? 0 : change.count_of(LatencyKind::first_token));
  }
  unread_s_ = 0;
  knows_requests_ = knows_requests_ && (moved <= 1 || !reading.counts_requests_twice);
  if (moved == 0) return;
  usual_uncounted_s_ = next_usual_interval_s(std::max(kReadEveryS, usual_uncounted_s_), std::exchange(uncounted_s_, 0));
  energy_.see_page(*engines().front(), prompt_tokens, history_.between(std::exchange(moved_at_s_, now_s), now_s));
}

// A challenge can be passed by chance. A stay at half the clock that slows no request then shows that.
bool ServerAccount::has_stopped_following() const {
  const Rung half = card_.ladder.nearest(default_mhz_ / 2);
  return std::ranges::all_of(engines(), [&](const Engine* engine) {
    return std::ranges::all_of(engine->accounts(), [&](const LatencyAccount* account) {
      const Stay stay{half, 1 / slowdown_of(card_.ladder.fall(half, default_mhz_))};
      return Challenge::is_refuted_by(account->regression().total({&stay, 1}));
    });
  });
}

void ServerAccount::check_challenges(std::size_t gpus) {
  if (has_stopped_following()) {
    proven_ = owned_;
    for (auto& [name, engine] : engines_) engine.forget_challenges();
  }
  for (const Engine* engine : engines()) {
    for (const LatencyAccount* account : engine->accounts()) {
      for (std::size_t gpu = 0; gpu < gpus; ++gpu) {
        if (account->challenge_on(gpu).verdict() == Challenge::Verdict::passed) proven_.insert(gpu);
      }
    }
  }
}

bool ServerAccount::is_refuted_for(std::size_t gpu) const {
  const std::vector<const Engine*> all = engines();
  return !speaks_for(gpu) && !all.empty() && std::ranges::all_of(all, [&](const Engine* engine) {
    const LatencyAccount* account = engine->main_account();
    return account != nullptr && account->challenge_on(gpu).verdict() == Challenge::Verdict::failed;
  });
}

void ServerAccount::see_window(const Lane& lane) { energy_.see_window(lane, history_); }

bool ServerAccount::wants_page() const { return !read_at_s_ || worked_at_s_ > *read_at_s_ - kTickS; }

std::vector<const Engine*> ServerAccount::engines() const {
  std::vector<const Engine*> all;
  for (const auto& [name, engine] : engines_) {
    if (engine.worked_at_s() >= moved_at_s_ - kEngineIdleS) all.push_back(&engine);
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const Engine* one) { return std::pair(one->worked_at_s(), one->running()); });
  return all;
}

std::string ServerAccount::why_held() const {
  if (!trouble_.empty()) return "its metrics cannot be read: " + trouble_;
  if (!read_at_s_) return "its metrics have not been found yet";
  if (uncounted_s_ > overdue_after_s(std::max(kReadEveryS, usual_uncounted_s_)))
    return "the GPU does work that the metrics do not count";
  if (std::string why = why_a_target_holds_it(); !why.empty()) return why;
  const auto has_latencies = [](const Engine* engine) { return engine->main_account() != nullptr; };
  return std::ranges::any_of(engines(), has_latencies) ? "" : "the metrics have shown no latency above 0 yet";
}

std::string ServerAccount::why_a_target_holds_it() const {
  for (const Engine* engine : engines()) {
    for (const LatencyBudget& budget : engine->budgets()) {
      const std::string& target = budget.target().text;
      if (!budget.why_unprovable().empty())
        return fmt::format("{} cannot be checked, since {} {}", target, server_, budget.why_unprovable());
      if (!budget.is_overdrawn()) continue;
      if (!budget.is_missed_at_default()) return fmt::format("it has to make up for misses of {}", target);
      return budget.stricter_s() ? fmt::format("even the default misses {}, the histogram's nearest edge below {}",
                                               duration_text(budget.stricter_s()), target)
                                 : fmt::format("even the default misses {}", target);
    }
  }
  return "";
}

bool ServerAccount::can_pay(Rung rung, double seconds) const {
  if (rung == kDefaultRung) return true;
  if (!why_held().empty()) return false;
  return std::ranges::all_of(engines(), [&](const Engine* engine) {
    return std::ranges::all_of(engine->accounts(),
                               [&](const LatencyAccount* account) { return account->can_pay(rung, seconds); });
  });
}

bool ServerAccount::can_pay_for_dip(Rung rung, double seconds) const {
  return can_pay(rung, seconds) && unproven_.can_pay(card_.ladder.worst_loss(rung, default_mhz_), seconds);
}

Achieved ServerAccount::achieved() const {
  Achieved achieved;
  const double unread_s = unseen_s_ + (unread_s_ > overdue_after_s(kReadEveryS) ? unread_s_ : 0);
  const double unseen_share = unread_s / std::max(kTickS, work_s_ - unread_s);
  for (const LatencyTarget& target : goal_.targets) achieved.latencies.push_back({target.text});
  if (proven_.empty()) return achieved;
  achieved.saved_j = energy_.saved_j();
  achieved.slowdown = Estimate{};
  std::vector<bool> is_judged(goal_.targets.size());
  for (const auto& [name, engine] : engines_) {
    for (const LatencyAccount* account : engine.accounts()) {
      const Estimate own = account->slowdown(), worst = *achieved.slowdown;
      if (own.value >= worst.value) achieved.server.slowdown_of = kLatencyNames.of(account->kind());
      achieved.slowdown = {std::max(worst.value, own.value), std::max(worst.low, own.low),
                           std::max(worst.high, own.high)};
    }
    for (std::size_t target = 0; target < goal_.targets.size(); ++target) {
      LatencyResult result = engine.budgets()[target].result(unseen_share);
      result.engine = engines_.size() > 1 ? name : "";
      if (!result.share_within && !result.mean_s && engine.budgets()[target].why_unprovable().empty()) continue;
      if (!is_judged[target] || is_worse(result, achieved.latencies[target])) achieved.latencies[target] = result;
      is_judged[target] = true;
    }
  }
  if (output_tokens_ > 0) achieved.server.output_tokens = output_tokens_;
  if (requests_ > 0 && knows_requests_) achieved.server.requests = requests_;
  return achieved;
}

}  // namespace wattune
