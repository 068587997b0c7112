#include "live/live_tuner.hpp"

#include <algorithm>
#include <numeric>

#include "live/policy/pace_policy.hpp"
#include "live/policy/server_policy.hpp"

namespace wattune {
namespace {

Estimate higher_of(const Estimate& one, const Estimate& other) {
  return {std::max(one.value, other.value), std::max(one.low, other.low), std::max(one.high, other.high)};
}

}  // namespace

LiveTuner::LiveTuner(Card card, const Goal& goal, double start_s, const PolicyMaker& make_policy)
    : card_(std::move(card)),
      goal_(goal),
      policy_(make_policy ? make_policy(card_) : std::make_unique<PacePolicy>(card_, goal)),
      has_own_policy_(make_policy),
      opening_(goal.max_slowdown),
      now_s_(start_s),
      until_s_(start_s) {}

void LiveTuner::carry_over(double work_s, const Price& price) {
  opening_.charge({}, {{{kDefaultRung, work_s}}}, true);
  opening_.reprice({}, price);
  opening_.close({});
}

void LiveTuner::take_over(Account account) {
  opening_ = std::move(account);
  opening_.keep_to(goal_.max_slowdown);
}

void LiveTuner::judge_as_server(ServerGoal goal) {
  server_.emplace(card_, std::move(goal));
  if (!has_own_policy_) policy_ = std::make_unique<ServerPolicy>(card_);
}

bool LiveTuner::tick(const Glance& glance) {
  const bool has_lost_freedom = glance.freedom < freedom_;
  see(glance);
  const auto has_woken_or_begun_to_rest = [](Lane& lane) {
    return lane.cutter().is_resting() != lane.last_window().is_resting;
  };
  if (!has_lost_freedom && std::ranges::none_of(lanes_, has_woken_or_begun_to_rest) && now_s_ < until_s_ - kTickS / 2)
    return false;
  end_window();
  return true;
}

void LiveTuner::see(const Glance& glance) {
  if (glance.gpus.size() > rungs_.size()) take_up_gpus(glance.gpus.size());
  now_s_ = glance.t_s;
  freedom_ = glance.freedom;
  reaction_s_ = glance.reaction_s;
  for (Lane& lane : lanes_) {
    lane.cutter().add(glance);
    for (const std::size_t gpu : lane.gpus()) {
      const Glimpse& seen = glance.gpus[gpu];
      if (seen.is_unhindered && seen.mhz) lane.see_unthrottled(*seen.mhz);
    }
  }
  if (server_ && !lanes_.empty()) server_->see(glance, lanes_.front());
}

void LiveTuner::end_window() {
  charge_windows();
  part_independent_gpus();
  choose();
}

void LiveTuner::charge_windows() {
  for (Lane& lane : lanes_) {
    if (now_s_ <= lane.last_window().end_s) continue;
    Window window = lane.cutter().cut();
    // A server's work changes with every request, so it has no kinds, and its GPUs stay in one lane.
    if (server_) window.signature.reset();
    lane.take(std::move(window));
    if (server_) server_->see_window(lane);
  }
}

void LiveTuner::finish() { charge_windows(); }

// A setting is allowed only while the account could pay for the worst that it can do until the next look. The work may
// turn into any other meanwhile. For a lane that rests, the next look comes with the first sign of work.
bool LiveTuner::can_pay(const Lane& lane, const Pick& choice, double seconds) const {
  const Window& last = lane.last_window();
  const double exposed_s = reaction_s_ + (last.is_resting ? last.blind_s + kTickS : seconds);
  // A power budget comes before the limit, and needs witnesses that have been challenged.
  if (!server_ && lane.is_rationed() && choice.rung == kDefaultRung) return true;
  if (!server_) return lane.account().can_pay(card_.ladder.worst_loss(choice.lowest(), lane.highest_mhz()), exposed_s);
  return server_->can_pay(choice.rung, exposed_s) &&
         (!choice.dip || server_->can_pay_for_dip(choice.dip->rung, exposed_s));
}

void LiveTuner::choose() {
  const Proposal proposal = policy_->propose({lanes_, choices_, freedom_, now_s_, reaction_s_, server()});
  choices_ = proposal.choices;
  until_s_ = now_s_ + proposal.seconds;
  auto choice = choices_.begin();
  for (Lane& lane : lanes_) {
    if (!can_pay(lane, *choice, proposal.seconds)) *choice = {kDefaultRung, Reason::refused};
    if (freedom_ == Freedom::none) *choice = {kDefaultRung, Reason::not_free};

    const WorkKind* kind = lane.last_window().is_resting ? nullptr : lane.kind();
    for (std::size_t place = 0; place < lane.gpus().size(); ++place) {
      const std::size_t gpu = lane.gpus()[place];
      rungs_[gpu] = kind != nullptr ? kind->rung_for(place, choice->rung) : choice->rung;
      if (server_ && !server_->speaks_for(gpu)) rungs_[gpu] = kDefaultRung;
    }
    if (const auto& dip = choice->dip) {
      rungs_[dip->gpu] = dip->rung;
      lane.cutter().expect(*dip, until_s_);
    }
    if (tracer_) tracer_(lane, *choice);
    ++choice;
  }
}

Account LiveTuner::close_accounts() {
  charge_windows();
  Account account = lanes_.empty() ? opening_ : lanes_.front().close_account();
  for (Lane& lane : lanes_) {
    if (&lane != &lanes_.front()) account.join(lane.close_account());
  }
  return account;
}

// Nothing is known of how a new GPU's work hangs together with the others', so they all share one lane again.
void LiveTuner::take_up_gpus(std::size_t count) {
  Account account = close_accounts();
  if (!lanes_.empty()) account.forfeit_credit();
  std::vector<std::size_t> gpus(count);
  std::iota(gpus.begin(), gpus.end(), 0);
  lanes_.clear();
  lanes_.emplace_back(card_, goal_, gpus, account, now_s_).recall(lessons_);
  choices_.assign(1, {});
  rungs_.assign(count, kDefaultRung);
  until_s_ = now_s_;
}

void LiveTuner::part_independent_gpus() {
  for (auto lane = lanes_.begin(); lane != lanes_.end(); ++lane) {
    // One job's counter moves with every look at the default, and could pass for another's.
    for (Lane& other : lanes_) {
      if (&other == &*lane) continue;
      for (const Source counter : lane->counters_of(lane->gpus())) other.cutter().ignore(counter);
    }
    const std::vector<std::size_t> parting = lane->independent_gpus();
    if (parting.empty()) continue;
    std::vector<std::size_t> staying;
    std::ranges::set_difference(lane->gpus(), parting, std::back_inserter(staying));
    const Account account = lane->close_account();
    WindowCutter& one = lanes_.emplace_back(card_, goal_, parting, account.split_off(), now_s_).cutter();
    WindowCutter& other = lanes_.emplace_back(card_, goal_, staying, account, now_s_).cutter();
    for (const Source counter : lane->counters_of(staying)) one.ignore(counter);
    for (const Source counter : lane->counters_of(parting)) other.ignore(counter);
    lanes_.erase(lane);
    choices_.assign(lanes_.size(), {});
    return;
  }
}

std::optional<double> LiveTuner::power_limit_w(std::size_t gpu) const {
  if (rungs_[gpu] == kDefaultRung) return std::nullopt;
  if (server_) return server_->energy().power_w_at(rungs_[gpu], lanes_.front());
  const WorkKind* kind = lane_of(gpu).kind();
  return kind == nullptr ? std::nullopt : kind->power_w_at(rungs_[gpu]);
}

bool LiveTuner::wants_default(std::size_t gpu) const {
  return !server_ && (lane_of(gpu).lacks_a_look() || std::ranges::count(choices_, Reason::look, &Pick::reason) > 0);
}

bool LiveTuner::awaits_waking() const {
  return std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.cutter().awaits_waking(); });
}

const Lane& LiveTuner::lane_of(std::size_t gpu) const {
  return *std::ranges::find_if(lanes_, [&](const Lane& lane) { return std::ranges::count(lane.gpus(), gpu) > 0; });
}

std::vector<Lesson> LiveTuner::lessons() const {
  std::vector<Lesson> lessons;
  if (lanes_.size() != 1) return lessons;
  for (const WorkKind& kind : lanes_.front().kinds()) {
    if (const auto lesson = kind.lesson()) lessons.push_back(*lesson);
  }
  return lessons;
}

Achieved LiveTuner::achieved() const {
  Price all;
  Estimate worst, rationed;
  for (const Lane& lane : lanes_) {
    all += lane.account().total();
    worst = higher_of(worst, lane.account().slowdown());
    rationed = higher_of(rationed, lane.account().rationed_slowdown());
  }
  if (!server_) return {all.saved_j, worst, rationed, all.idle_saved_j.value};
  Achieved achieved = server_->achieved();
  if (!achieved.saved_j) {
    worst.high *= ServerAccount::kUnseenQueueFactor;
    return {all.saved_j, worst, rationed, all.idle_saved_j.value, achieved.latencies};
  }
  // A server may never have run without its budget, so what that costs is judged by the clock.
  achieved.budget_slowdown = rationed;
  if (achieved.slowdown && rationed.high > 0) achieved.slowdown = higher_of(*achieved.slowdown, rationed);
  // The lane has priced the idle time, and whatever was done before the server's page was found.
  const Price before = opening_.total();
  Estimate saved_j = achieved.saved_j.value();
  saved_j += before.saved_j;
  saved_j += all.idle_saved_j;
  saved_j += before.idle_saved_j.times(-1);
  achieved.saved_j = saved_j;
  achieved.idle_saved_j = all.idle_saved_j.value;
  return achieved;
}

}  // namespace wattune
