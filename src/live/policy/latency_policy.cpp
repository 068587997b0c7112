#include "live/policy/latency_policy.hpp"

#include <cmath>

#include "base/log.hpp"
#include "base/units.hpp"

namespace wattune {
namespace {

constexpr double kReadEveryS = 0.5;
// Below about 60% of the top clock the voltage has long stopped falling, and little more is saved.
constexpr double kLargestBound = 0.7;
// The clock goes up at once, but comes down by only this much each second, so that a miss shows before there are many.
constexpr double kDescentPerS = 0.08;
// A clock at which this much of a budget goes at once is past a cliff, which is then approached only slowly.
constexpr double kCliffDrop = 0.5, kBackFromCliff = 0.85, kTowardsCliffPerS = 0.002;
// A few requests may wait for a prompt to end. More, or for longer, is a queue.
constexpr double kLongQueue = 5, kLastingQueue = 3, kAfterQueueS = 1;
// The default is looked at regularly, to know what it would draw. A limit on the slowdown needs longer looks.
constexpr double kLookS = 2, kFirstLookS = 4, kLookForLimitS = 10;
constexpr double kPeriodInLooks = 15, kLongestPeriodInLooks = 40, kPeriodShareOfAge = 0.05;

}  // namespace

LatencyPolicy::LatencyPolicy(const Card& card, const ServerGoal& goal, PageReader read)
    : card_(card),
      max_slowdown_(goal.max_slowdown),
      budgets_(goal.targets.begin(), goal.targets.end()),
      read_(std::move(read)) {}

// It makes no dips, so a server's GPUs stay in one lane.
Proposal LatencyPolicy::propose(const Situation& situation) {
  const Lane& lane = situation.lanes.front();
  const Ladder& ladder = card_.ladder;
  const auto bound_at = [&](Rung rung) { return slowdown_of(ladder.fall(rung, lane.highest_mhz())); };
  const double most_bound =
      follow_page(lane.last_window(), bound_at(situation.in_force.front().rung), situation.freedom == Freedom::full);
  const auto is_allowed = [&](Rung rung) {
    return rung < ladder.size() && bound_at(rung) <= most_bound &&
           lane.account().can_pay(ladder.worst_loss(rung, lane.highest_mhz()), kReadEveryS + situation.reaction_s);
  };
  Rung rung = kDefaultRung;
  while (is_allowed(rung + 1)) ++rung;
  return {{{bound_at(rung) > 0 ? rung : kDefaultRung, Reason::latency}}, kReadEveryS};
}

double LatencyPolicy::follow_page(const Window& window, double bound, bool is_free) {
  if (bound > 0) lowered_until_s_ = window.end_s, last_bound_ = bound;
  ServerReading reading;
  try {
    reading = read_();
  } catch (const Error& error) {
    return lose_sight(fmt::format("The server's metrics cannot be read: {}", error.what()));
  }
  const auto before = std::exchange(last_, reading);
  const double seconds = window.end_s - std::exchange(read_at_s_, window.end_s);
  if (!before || seconds <= 0) return 0;
  if (reading.is_restart_after(*before)) {
    comparison_.start_again();
    busy_s_ = next_look_s_ = looked_s_ = 0;
    return lose_sight("The server has restarted");
  }
  // The verdict covers every request, also those that were served while the page could not be read.
  const ServerReading change = reading.since(*before);
  count_latencies(change, seconds, lowered_until_s_ <= window.end_s - seconds);
  if (std::exchange(has_lost_sight_, false)) return note("The server's metrics are back."), 0;
  if (!window.is_doubtful) compare({change, seconds, window.work.joules + window.idle.joules, bound}, window.end_s);
  return is_free ? steer(change, seconds, bound, window.end_s) : steered_bound_ = 0;
}

double LatencyPolicy::lose_sight(const std::string& why) {
  if (!std::exchange(has_lost_sight_, true)) note("{}. The GPU goes back to its default for now.", why);
  return steered_bound_ = 0;
}

void LatencyPolicy::count_latencies(const ServerReading& change, double seconds, bool was_at_default) {
  for (LatencyBudget& budget : budgets_) {
    budget.add(change, seconds, was_at_default);
    const std::string& target = budget.target().text;
    if (!budget.why_unprovable().empty() && change.output_work > 0)
      say_once(
          fmt::format("{} cannot be checked, so the GPU stays at its default: {}.", target, budget.why_unprovable()));
    if (budget.stricter_s())
      say_once(fmt::format("{} is kept as {}, the nearest histogram edge below it.", target,
                           duration_text(budget.stricter_s())));
    if (budget.is_missed_at_default())
      say_once(
          fmt::format("The server misses {} even at the default, so the GPU stays there while that lasts.", target));
  }
}

void LatencyPolicy::compare(LoadComparison::Interval interval, double now_s) {
  const ServerReading& change = interval.change;
  const bool is_busy = change.prompt_work + change.output_work > 0;
  const bool is_looking = busy_s_ >= next_look_s_;
  busy_s_ += is_busy ? interval.seconds : 0;
  for (const LatencyKind kind : {LatencyKind::first_token, LatencyKind::request}) {
    const auto found = change.latencies.find(kind);
    if (found != change.latencies.end() && found->second.count > 0)
      request_s_ = std::max(found->second.sum_s / found->second.count,
                            request_s_ * std::exp(-interval.seconds / kLookForLimitS));
  }
  // The power reading still shows the lower clock for a moment, and so do the requests that began under it.
  const double lead_in_s = card_.power_lag_s + (max_slowdown_ ? request_s_ : 0);
  const bool shows_default =
      interval.bound == 0 && now_s - interval.seconds >= lowered_until_s_ + lead_in_s - kReadEveryS / 2;
  if (!shows_default) interval.bound = last_bound_;
  if (!is_looking || !shows_default) return comparison_.add(interval);

  const double look_s = max_slowdown_ ? kLookForLimitS : kLookS;
  const double period_s =
      std::clamp(kPeriodShareOfAge * next_look_s_, kPeriodInLooks * kLookS, kLongestPeriodInLooks * look_s) +
      (max_slowdown_ ? 2 * (look_s + lead_in_s) : 0);
  const double wanted_s = next_look_s_ > 0 ? look_s : std::max(look_s, kFirstLookS);
  comparison_.add_to_look(interval, std::round(period_s / wanted_s));
  looked_s_ += is_busy ? interval.seconds : 0;
  if (looked_s_ < wanted_s - kReadEveryS / 2) return;
  comparison_.end_look();
  looked_s_ = 0;
  look_share_ = look_s / period_s;
  next_look_s_ = busy_s_ + period_s;
}

double LatencyPolicy::steer(const ServerReading& change, double seconds, double bound_in_force, double now_s) {
  const double waited = std::exchange(last_waiting_, change.waiting);
  if (change.waiting >= kLongQueue || std::min(waited, change.waiting) >= kLastingQueue)
    queue_until_s_ = now_s + kAfterQueueS;
  double fullness = 1;
  for (const LatencyBudget& budget : budgets_) fullness = std::min(fullness, budget.fullness());
  const bool is_past_cliff = std::exchange(last_fullness_, fullness) - fullness >= kCliffDrop && bound_in_force > 0;
  cliff_bound_ = is_past_cliff ? kBackFromCliff * bound_in_force : cliff_bound_ + kTowardsCliffPerS * seconds;
  double bound = std::min(kLargestBound * fullness, cliff_bound_);
  // The looks at the default pay for some of the time in between.
  if (max_slowdown_) bound = std::min(bound, comparison_.bound_within(*max_slowdown_ * (1 + look_share_)));
  // An idle server gives no evidence for going lower.
  steered_bound_ = std::min(bound, steered_bound_ + (change.output_work > 0 ? kDescentPerS * seconds : 0));
  return now_s < queue_until_s_ || busy_s_ >= next_look_s_ ? 0 : steered_bound_;
}

void LatencyPolicy::say_once(const std::string& text) {
  if (said_.insert(text).second) note("{}", text);
}

std::optional<Achieved> LatencyPolicy::achieved() const {
  Achieved achieved{comparison_.saved_j(), comparison_.slowdown()};
  for (const LatencyBudget& budget : budgets_) achieved.latencies.push_back(budget.result());
  return achieved;
}

}  // namespace wattune
