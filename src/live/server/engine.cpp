#include "live/server/engine.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// The kind of load is judged by about this many readings.
constexpr double kLoadReadings = 100;
// A chance change hardly ever has a square of more than this many times the usual one.
constexpr double kLargestOverUsual = 9;

}  // namespace

Engine::Engine(const Ladder& ladder, const ServerGoal& goal, EngineReading first, double now_s)
    : ladder_(&ladder),
      limit_(goal.max_slowdown),
      budgets_(goal.targets.begin(), goal.targets.end()),
      last_(std::move(first)),
      read_at_s_(now_s),
      worked_at_s_(now_s),
      running_(last_.running.value_or(0)) {}

EngineReading Engine::see(const EngineReading& reading, double now_s, const ClockHistory& history, double default_mhz) {
  has_restarted_ = reading.is_restart_after(last_);
  EngineReading change = has_restarted_ ? reading : reading.since(last_);
  // A page that is brought up to date only now and then has nothing to say in between.
  if (!change.has_worked() && reading.running == last_.running && history.between(read_at_s_, now_s).seconds() > kTickS)
    return change;
  const double from_s = std::exchange(read_at_s_, now_s);
  const auto tokens = change.latencies.find(LatencyKind::token), requests = change.latencies.find(LatencyKind::request);
  // Without a gauge, Little's law gives the number of requests that are decoding.
  const double running =
      reading.running.value_or(tokens == change.latencies.end() ? 0 : tokens->second.sum_s / (now_s - from_s));
  if (change.has_worked()) worked_at_s_ = now_s, follow_openness(change, running, now_s - from_s);
  if (change.count_of(LatencyKind::request) > 0) request_s_ = requests->second.sum_s / requests->second.count;

  for (const auto& [kind, latencies] : change.latencies) {
    if (!accounts_.contains(kind) && latencies.sum_s <= 0) continue;
    accounts_.try_emplace(kind, kind, *ladder_, limit_)
        .first->second.see({from_s, now_s, change, running_, running, openness()}, history, default_mhz);
  }
  const auto fall_since = [&](double since_s) {
    return ladder_->fall(history.between(since_s, now_s).lowest(), default_mhz);
  };
  for (LatencyBudget& budget : budgets_) {
    if (!change.has_worked()) break;
    const LatencyKind kind = budget.target().kind;
    const double count = change.count_of(kind), mean_s = count > 0 ? change.latencies.at(kind).sum_s / count : 0;
    budget.add({change, history.between(from_s, now_s).seconds(), fall_since(from_s), fall_since(from_s - mean_s),
                request_s_});
  }
  lasting_queue_ = std::min(last_.waiting, reading.waiting);
  running_ = running;
  last_ = reading;
  return change;
}

// If requests come and go independently, the square of the change in their number is about as large as the number that
// came or went. If each new one replaces one that has ended, their number hardly changes.
void Engine::follow_openness(const EngineReading& change, double running, double seconds) {
  const double ended = change.count_of(LatencyKind::request),
               events = change.count_of(LatencyKind::first_token) + ended;
  const double before = running_ + last_.waiting, now = running + change.waiting;
  double square = std::pow(now - before, 2),
         expected = std::max(std::abs(now - before), std::min(events, before + now));
  // Requests that are brief slip between the gauge's readings, but Little's law gives their mean number.
  const double present = ended > 0 ? change.latencies.at(LatencyKind::request).sum_s / seconds : 0;
  const double present_before = std::exchange(mean_present_, present);
  if (present > 0 && present < ended) {
    square = ended * std::pow(2 * (present - present_before) / (present + present_before), 2);
    expected = 2;
  } else if (!change.running) {
    square = expected = 1;
  }
  // A ramp, as when the clients start, says nothing about what follows.
  const double kept = 1 - 1 / kLoadReadings;
  count_changes_ =
      kept * count_changes_ + std::min(square, kLargestOverUsual * std::max(1.0, std::min(expected, 2 * before)));
  open_count_changes_ = kept * open_count_changes_ + expected;
}

double Engine::openness() const {
  return open_count_changes_ > 0 ? std::min(1.0, count_changes_ / open_count_changes_) : running_ > 0 ? 0 : 1;
}

Estimate Engine::loss_at(Rung rung) const {
  const auto first = accounts_.find(LatencyKind::first_token);
  const Estimate of_prompts = first != accounts_.end() ? first->second.step_loss_at(rung) : Estimate{};
  Estimate sum;
  double flow = 0;
  for (const LatencyAccount* account : accounts()) {
    const Estimate own = shares_steps() ? account->loss_at(rung) : account->step_loss_at(rung);
    // A token's loss is learned mostly from steps that only decode, but it also waits for prompts, which may lose more.
    const double prompted = of_prompts.value > own.value ? account->prompted_share() : 0;
    sum += own.times((1 - prompted) * account->flow());
    sum += of_prompts.times(prompted * account->flow());
    flow += account->flow();
  }
  return flow > 0 ? sum.times(1 / flow) : sum;
}

// A whole request's latency is made of those of its tokens, so it keeps any limit that they keep.
std::vector<const LatencyAccount*> Engine::accounts() const {
  const bool has_parts = accounts_.contains(LatencyKind::first_token) && accounts_.contains(LatencyKind::token);
  std::vector<const LatencyAccount*> all;
  for (const auto& [kind, account] : accounts_) {
    if (kind != LatencyKind::request || !has_parts) all.push_back(&account);
  }
  return all;
}

const LatencyAccount* Engine::main_account() const {
  const auto found = accounts_.find(LatencyKind::token);
  return found != accounts_.end() ? &found->second : accounts_.empty() ? nullptr : &accounts_.begin()->second;
}

void Engine::forget_challenges() {
  for (auto& [kind, account] : accounts_) account.forget_challenges();
}

void Engine::age() {
  for (auto& [kind, account] : accounts_) account.age();
}

}  // namespace wattune
