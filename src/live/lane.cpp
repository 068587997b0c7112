// How a lane recognises its work and charges it.
#include "live/lane.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr Account::Entry kUnrecognisedEntry = 0, kIdleEntry = 1, kFirstKindEntry = 2;
// An entry is priced by all the evidence that comes in while it is open.
constexpr double kHourS = 3600;
constexpr int kOpenForHours = 8;
// The same work stays within these shares of its power and of the time, or within a few of its usual steps from one
// window to the next.
constexpr double kPowerTolerance = 0.05, kMemoryTolerance = 0.04, kToleratedSteps = 4.5;
constexpr std::size_t kRecentSteps = 15;
constexpr double kLastingWindows = 3;

}  // namespace

Lane::Lane(const Card& card, const Goal& goal, std::vector<std::size_t> gpus, Account account, double start_s)
    : card_(&card),
      goal_(goal),
      gpus_(std::move(gpus)),
      account_(std::move(account)),
      earned_without_s_(gpus_.size(), account_.withheld_s()),
      cutter_(card, gpus_, start_s),
      next_id_(kFirstKindEntry),
      last_{start_s, start_s},
      run_start_s_(start_s),
      start_s_(start_s),
      idleness_(power_prior(card.ladder, card.ladder.mhz(kDefaultRung), false)) {}

void Lane::take(Window window) {
  const double credit_before_s = account_.credit_s();
  if (window.signature && !window.is_doubtful) follow_kind(window);
  // New work may have begun late in a window, so that is learned from only once the next has shown the same work.
  if (kind_ != nullptr && last_.start_s >= run_start_s_ && look_alikes_in(last_).empty())
    account_.count_as_wait(kind_->learn(last_, run_start_s_));
  if (kind_ != nullptr && kind_->has_changed()) forget(*kind_);
  if (kind_ != nullptr && !kind_->shares().empty() && window.signature)
    check_slack(has_slack_moved(kind_->shares(), window.signatures, most_of(window.signatures)));
  mix_.pass(seconds_in(window.work.stays) + seconds_in(window.waking));
  if (kind_ != nullptr && !window.is_doubtful) {
    mix_.add(kind_->id(), {seconds_in(window.work.stays)});
    kind_->see(window);
    if (!charge_as_look_alike(window)) run_.work.add(window.work);
    if (window.is_steady && window.signature && window.highest != kDefaultRung) run_.window = window;
    account_.charge(kind_->id(), window.work, true);
    note_joined_gpus();
    look_for_slack();
    reprice(*kind_);
  } else {
    charge_unrecognised(window.work, window.shortage);
  }
  if (window.is_resting) run_ = {run_.kind};
  // The power reading lags, so it does not show what these few moments drew.
  working_j_ += window.work.joules;
  if (const double waking_s = seconds_in(window.waking); waking_s > 0)
    charge_unrecognised({window.waking, waking_s * working_j_ / (account_.work_s() + waking_s)}, window.shortage);
  charge_idleness(window);
  charge_shortage(window, credit_before_s);
  if (std::isfinite(credit_before_s)) keep_credit_apart(window, account_.credit_s() - credit_before_s);
  last_ = std::move(window);
  if (last_.end_s < start_s_ + (hours_ + 1) * kHourS) return;
  if (++hours_ % kOpenForHours == 0) close_entries();
  for (WorkKind& kind : kinds_) kind.age();
  idleness_.age();
}

void Lane::follow_kind(const Window& window) {
  learn_scatter(window);
  WorkKind* seen = recognise(window);
  if (kind_ == nullptr && seen != nullptr && keeps_failing(*seen)) {
    forget(*seen);
    seen = recognise(window);
  }
  if (kind_ == nullptr && seen != nullptr) explain_change_to(*seen);
  if (kind_ != nullptr && seen != kind_) end_run(window);
  if (kind_ != nullptr && seen == nullptr && !kind_->misses_a_counter(window) && last_.signature)
    change_ = {window,
               kind_->id(),
               window.lowest != kDefaultRung && run_s() < 3 * window.seconds(),
               *last_.signature,
               kind_->lost_s(window.work.stays),
               window.end_s};
  else if (change_ && !window.is_steady && last_.start_s <= change_->settled_s)
    change_->settled_s = window.start_s;
  const bool begins_run = seen != nullptr && seen != kind_;
  if (std::exchange(kind_, seen) != seen || seen == nullptr) run_start_s_ = window.start_s;
  if (!begins_run) return;
  if (run_.kind != seen->id() && std::ranges::count(kinds_, run_.kind, &WorkKind::id) > 0)
    successions_.emplace(run_.kind, seen->id());
  look_back_from(*seen);
}

// Two kinds that take turns can look alike at a low clock. If one learned from the other's windows, the difference
// between their rates would pass for the effect of the clock.
std::vector<const WorkKind*> Lane::look_alikes_in(const Window& window) const {
  std::vector<const WorkKind*> alike;
  if (!window.signature || window.lowest == kDefaultRung) return alike;
  for (const WorkKind& other : kinds_) {
    // A kind that has never lasted may be only the change between two others.
    const bool is_likely = successions_.contains({kind_->id(), other.id()})
                               ? other.history().age_s > kLastingWindows * window.seconds()
                               : window.highest != kDefaultRung && mix_.keeps_coming_back(other.id());
    if (&other != kind_ && is_likely &&
        (other.matches(window, tolerance()) || other.overlaps(kind_->signature_at(kDefaultRung), tolerance())))
      alike.push_back(&other);
  }
  return alike;
}

// A window that could be either of two kinds pays what the dearer of them would. False if that is its own.
bool Lane::charge_as_look_alike(const Window& window) {
  const Estimate own = kind_->lost_s(window.work.stays);
  Estimate dearest = own;
  for (const WorkKind* other : look_alikes_in(window)) {
    if (const Estimate its = other->lost_s(window.work.stays); its.high > dearest.high) dearest = its;
  }
  account_.correct({(dearest.value - own.value) / 2, 0, dearest.high - own.high});
  return dearest.high > own.high;
}

// A counter that has stood still has vouched for none of the work since it last moved.
void Lane::end_run(const Window& window) {
  mix_.add(kind_->id(), {.endings = 1});
  // An end that shows below the default has not been hidden.
  if (window.highest != kDefaultRung) run_.window.reset();
  const Witness* witness = kind_->witness_for(gpus_.front());
  for (const auto& [source, stays] : window.overdue) {
    if (witness == nullptr || witness->source() != source) continue;
    const double earlier = std::min(run_s(), seconds_in(stays) - seconds_in(window.work.stays)) / seconds_in(stays);
    const double more_s = card_->ladder.worst_lost_s(stays, highest_mhz()) - kind_->lost_s(stays).high;
    account_.correct({.high = std::max(0.0, earlier) * more_s});
  }
}

// At a low clock, one kind of work can look like another that loses less. The change from one to the other then shows
// only at the next look, so the whole run may have been the dearer kind, and what it taught is worthless.
void Lane::look_back_from(const WorkKind& next) {
  const LowRun run = std::exchange(run_, {next.id()});
  const auto before = std::ranges::find(kinds_, run.kind, &WorkKind::id);
  if (!run.window || run.kind == next.id() || before == kinds_.end() || !next.matches(*run.window, tolerance())) return;
  // With slack, one rung is other clocks for each kind.
  if (next.slack().least_share < 1) return;
  const Estimate charged = before->lost_s(run.work.stays), dearer = next.lost_s(run.work.stays);
  if (dearer.value <= charged.high) return;
  account_.correct({(dearer.value - charged.value) / 2, 0, dearer.high - charged.high});
  forget(*before);
}

// Work may change so that it looks the same at the default, and different only below it.
bool Lane::keeps_failing(const WorkKind& next) {
  const bool has_failed = change_ && change_->kind == next.id() && change_->came_at_once;
  false_starts_ = has_failed ? false_starts_ + 1 : 0;
  return false_starts_ > 0 && false_starts_ % 2 == 0;
}

// A window between two known kinds has been charged as unknown work. If its traffic lay between theirs, it held only
// those two, and costs what the dearer of them would.
void Lane::explain_change_to(WorkKind& next) {
  const std::optional<Change> change = std::exchange(change_, std::nullopt);
  if (!change || last_.start_s > change->settled_s) return;
  if (next.id() == change->kind) return next.excuse(change->window, tolerance());
  const auto after = next.signature_at(kDefaultRung).memory;
  if (!after || !change->before.memory) return;
  const auto [least, most] = std::minmax(*change->before.memory, *after);
  const double allowed = tolerance().memory.value();
  const auto seen = change->window.signature.value().memory;
  if (most - least < 2 * allowed || !(seen > least - allowed) || seen > most + allowed) return;
  const Stays& stays = change->window.work.stays;
  const Estimate charged = unwitnessed_lost_s(stays, card_->ladder, highest_mhz()), own = next.lost_s(stays);
  account_.correct({(own.value + change->lost_s.value) / 2 - charged.value, 0,
                    std::max(own.high, change->lost_s.high) - charged.high});
}

WorkMix::Part Lane::rests() const { return mix_.of(kIdleEntry); }

void Lane::learn_scatter(const Window& window) {
  if (!window.is_steady || !last_.is_steady || !last_.signature) return;
  const auto add = [](std::deque<double>& steps, double step) {
    steps.push_back(std::abs(step));
    if (steps.size() > kRecentSteps) steps.pop_front();
  };
  const Signature &now = window.signature.value(), &before = *last_.signature;
  if (now.power_w && before.power_w) add(power_steps_, std::log(*now.power_w / *before.power_w));
  if (now.memory && before.memory) add(memory_steps_, *now.memory - *before.memory);
}

Signature Lane::tolerance() const {
  const auto widened = [](double least, const std::deque<double>& steps) {
    return steps.size() < 3 ? least : std::max(least, kToleratedSteps * median({steps.begin(), steps.end()}));
  };
  return {widened(kPowerTolerance, power_steps_), widened(kMemoryTolerance, memory_steps_)};
}

WorkKind* Lane::recognise(const Window& window) {
  const Signature allowed = tolerance();
  const auto matches = [&](const WorkKind& kind) { return kind.matches(window, allowed); };
  // While the sensors still show another clock, nearly any work would match.
  if (!window.is_steady) return kind_ != nullptr && matches(*kind_) ? kind_ : nullptr;
  if (kind_ != nullptr && window.lowest != kDefaultRung && matches(*kind_)) return kind_;
  // Two kinds can look alike, as when a counter has stood still in one. The one that has run longest is then taken.
  WorkKind* found = nullptr;
  for (WorkKind& kind : kinds_) {
    bool is_known_here = &kind == kind_ || window.lowest == kDefaultRung;
    // At a power limit, the clock hunts over several rungs.
    for (Rung rung = window.shortage ? window.highest : window.lowest; rung <= window.lowest; ++rung)
      is_known_here = is_known_here || kind.signature_at(rung).power_w;
    if (is_known_here && (found == nullptr || kind.history().age_s > found->history().age_s) && matches(kind))
      found = &kind;
  }
  // A first window of other work may be half of the work before.
  if (found != nullptr || kind_ != nullptr || window.lowest != kDefaultRung) return found;
  // A slow power reading shows that work for a window longer than the traffic does.
  const auto memory = window.signature.value().memory, before = last_.signature.value_or(Signature{}).memory;
  const bool has_just_changed = memory && before && std::abs(*memory - *before) > allowed.memory;
  return has_just_changed && card_->power_lag_s > window.seconds() / 2 ? nullptr : add_kind(window);
}

WorkKind* Lane::add_kind(const Window& window) {
  if (kinds_.size() >= kMostKinds)
    forget(*std::ranges::min_element(kinds_, {}, [](const WorkKind& kind) { return kind.history().age_s; }));
  kinds_.emplace_back(next_id_++, card_->ladder, gpus_, window).recall(lessons_, tolerance());
  return &kinds_.back();
}

void Lane::forget(WorkKind& kind) {
  account_.close(kind.id());
  mix_.forget(kind.id());
  std::erase_if(successions_, [&](const auto& pair) { return pair.first == kind.id() || pair.second == kind.id(); });
  if (&kind == kind_) kind_ = nullptr;
  kinds_.remove_if([&](const WorkKind& one) { return &one == &kind; });
}

void Lane::reprice(const WorkKind& kind) {
  Usage usage = account_.usage_of(kind.id());
  if (usage.read_s > 0) usage.joules *= seconds_in(usage.stays) / usage.read_s;
  account_.reprice(kind.id(),
                   price_of(usage, kind.lost_s(usage.stays), kind.power_fall_s(usage.stays), goal_.host_power_w));
}

void Lane::charge_unrecognised(const Usage& work, const std::optional<Shortage>& shortage) {
  if (work.stays.empty()) return;
  const Ladder& ladder = card_->ladder;
  const double likely_mhz = shortage ? std::min(shortage->default_mhz, highest_mhz()) : highest_mhz();
  Estimate lost_s = unwitnessed_lost_s(work.stays, ladder, likely_mhz);
  lost_s.high = ladder.worst_lost_s(work.stays, highest_mhz());
  account_.charge(kUnrecognisedEntry, work, true);
  account_.reprice(kUnrecognisedEntry,
                   price_of(work, lost_s, power_prior(ladder, likely_mhz, true).total(work.stays), goal_.host_power_w));
  account_.close(kUnrecognisedEntry);
}

void Lane::charge_idleness(const Window& window) {
  if (window.is_resting) mix_.add(kIdleEntry, last_.is_resting ? WorkMix::Part{window.seconds()} : WorkMix::Part{0, 1});
  if (window.idle.stays.empty()) return;
  if (!idleness_.see(window)) account_.close(kIdleEntry);
  account_.charge(kIdleEntry, window.idle, false);
  Usage usage = account_.usage_of(kIdleEntry);
  const Gaussian fall_s = idleness_.power_fall_s(usage.stays);
  // Near work, a reading cannot be shared out sharply, so the power that was read far from any is taken instead.
  if (idleness_.default_w() > 0)
    usage.joules = static_cast<double>(gpus_.size()) * idleness_.default_w() * (seconds_in(usage.stays) - fall_s.mean);
  Price price = price_of(usage, {}, fall_s, 0);
  price.idle_saved_j = price.saved_j;
  account_.reprice(kIdleEntry, price);
}

void Lane::close_entries() {
  account_.close(kIdleEntry);
  for (const WorkKind& kind : kinds_) account_.close(kind.id());
}

Account Lane::close_account() {
  close_entries();
  return account_;
}

const WorkKind* Lane::main_kind() const {
  const auto longest = std::ranges::max_element(kinds_, {}, [](const WorkKind& kind) { return kind.history().age_s; });
  return longest == kinds_.end() ? nullptr : &*longest;
}

}  // namespace wattune
