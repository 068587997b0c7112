#include "live/policy/server_driver.hpp"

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

ServerDriver::ServerDriver(const ServerGoal& goal, const std::vector<Setting>& settings, Instruments& gpus,
                           const Delays& delays, PageReader read)
    : max_slowdown_(goal.max_slowdown),
      budgets_(goal.targets.begin(), goal.targets.end()),
      gpus_(gpus),
      delays_(delays),
      read_(std::move(read)) {
  for (const Setting& setting : settings) {
    if (const double bound = worst_slowdown_at(setting, settings.front()); bound <= kLargestBound)
      ladder_.push_back({setting, bound});
  }
  std::ranges::stable_sort(ladder_, {}, &Rung::bound);
}

void ServerDriver::tick(const Glance& glance) {
  if (glance.t_s + kTickS / 2 < next_read_s_) return;
  next_read_s_ = glance.t_s + kReadEveryS;
  ServerReading reading;
  try {
    reading = read_();
  } catch (const Error& error) {
    return lose_sight(fmt::format("The server's metrics cannot be read: {}", error.what()), glance.t_s);
  }
  if (last_ && reading.is_restart_after(last_->first)) {
    lose_sight("The server has restarted", glance.t_s);
    comparison_.start_again();
    busy_s_ = next_look_s_ = looked_s_ = 0;
  } else if (last_) {
    if (std::exchange(has_lost_sight_, false)) note("The server's metrics are back.");
    take(reading.since(last_->first), last_->second, glance);
  }
  last_.emplace(std::move(reading), glance);
}

void ServerDriver::lose_sight(const std::string& why, double now_s) {
  if (!std::exchange(has_lost_sight_, true)) note("{}. The GPU goes back to its default for now.", why);
  steered_bound_ = 0;
  apply(0, now_s);
  // The last reading is kept to show a restart, but what happened since is of no known time.
  if (last_) last_->second.t_s = NAN;
}

void ServerDriver::take(const ServerReading& change, const Glance& from, const Glance& to) {
  const double seconds = to.t_s - from.t_s;
  if (std::isnan(seconds)) return;
  for (LatencyBudget& budget : budgets_) {
    budget.add(change, seconds, rung_ == 0);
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
  compare({change, seconds, to.drawn_j - from.drawn_j, ladder_[rung_].bound}, to.t_s);
  steer(change, seconds, to.t_s);
}

void ServerDriver::compare(LoadComparison::Interval interval, double now_s) {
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
  const double lead_in_s = delays_.clock_s + delays_.drawn_s + (max_slowdown_ ? request_s_ : 0);
  const bool shows_default =
      rung_ == 0 && now_s - interval.seconds >= at_default_since_s_ + lead_in_s - kReadEveryS / 2;
  if (!shows_default && rung_ == 0) interval.bound = last_bound_;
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

void ServerDriver::steer(const ServerReading& change, double seconds, double now_s) {
  const double waited = std::exchange(last_waiting_, change.waiting);
  if (change.waiting >= kLongQueue || std::min(waited, change.waiting) >= kLastingQueue)
    queue_until_s_ = now_s + kAfterQueueS;
  double fullness = 1;
  for (const LatencyBudget& budget : budgets_) fullness = std::min(fullness, budget.fullness());
  const bool is_past_cliff = std::exchange(last_fullness_, fullness) - fullness >= kCliffDrop && rung_ > 0;
  cliff_bound_ = is_past_cliff ? kBackFromCliff * ladder_[rung_].bound : cliff_bound_ + kTowardsCliffPerS * seconds;
  double bound = std::min(kLargestBound * fullness, cliff_bound_);
  // The looks at the default pay for some of the time in between.
  if (max_slowdown_) bound = std::min(bound, comparison_.bound_within(*max_slowdown_ * (1 + look_share_)));
  // An idle server gives no evidence for going lower.
  steered_bound_ = std::min(bound, steered_bound_ + (change.output_work > 0 ? kDescentPerS * seconds : 0));
  apply(now_s < queue_until_s_ || busy_s_ >= next_look_s_ ? 0 : steered_bound_, now_s);
}

void ServerDriver::apply(double most_bound, double now_s) {
  const auto rung =
      static_cast<std::size_t>(std::ranges::upper_bound(ladder_, most_bound, {}, &Rung::bound) - ladder_.begin() - 1);
  if (rung == rung_) return;
  if (rung == 0) at_default_since_s_ = now_s, last_bound_ = ladder_[rung_].bound;
  rung_ = rung;
  gpus_.set(ladder_[rung].setting);
}

void ServerDriver::say_once(const std::string& text) {
  if (said_.insert(text).second) note("{}", text);
}

DriverStatus ServerDriver::status() const {
  DriverStatus status{.phase = has_lost_sight_    ? WatchPhase::measuring
                               : next_look_s_ > 0 ? WatchPhase::tuning
                                                  : WatchPhase::baseline,
                      .progress = last_ ? ProgressSource::metrics : ProgressSource::none,
                      .progress_detail = last_ ? last_->first.server : "",
                      .saved_j = comparison_.saved_j(),
                      .slowdown = comparison_.slowdown()};
  for (const LatencyBudget& budget : budgets_) status.latencies.push_back(budget.result());
  return status;
}

}  // namespace wattune
