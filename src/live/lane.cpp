#include "live/lane.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wattune {
namespace {

constexpr Account::Entry kUnrecognisedEntry = 0, kIdleEntry = 1, kFirstKindEntry = 2;
// An entry is priced by all the evidence that comes in while it is open.
constexpr double kOpenForS = 3600;
// The same work stays within these shares of its power and of the time, or within a few of its usual steps from one
// window to the next.
constexpr double kPowerTolerance = 0.05, kMemoryTolerance = 0.04, kToleratedSteps = 4.5;
constexpr std::size_t kRecentSteps = 15;

}  // namespace

Lane::Lane(const Card& card, const Goal& goal, std::vector<std::size_t> gpus, Account account, double start_s)
    : card_(&card),
      goal_(goal),
      gpus_(std::move(gpus)),
      account_(std::move(account)),
      cutter_(card, gpus_, start_s),
      next_id_(kFirstKindEntry),
      last_{start_s, start_s},
      run_start_s_(start_s),
      closed_at_s_(start_s) {}

void Lane::take(Window window) {
  if (window.signature && !window.is_doubtful) {
    learn_scatter(window);
    WorkKind* const seen = recognise(window);
    if (std::exchange(kind_, seen) != seen || seen == nullptr) run_start_s_ = window.start_s;
  }
  // New work may have begun late in a window, so that is learned from only once the next has shown the same work.
  if (kind_ != nullptr && last_.start_s >= run_start_s_) account_.count_as_wait(kind_->learn(last_, run_start_s_));
  if (kind_ != nullptr && kind_->has_changed()) forget(*kind_);
  if (kind_ != nullptr && !window.is_doubtful) {
    kind_->see(window);
    account_.charge(kind_->id(), window.work, true);
    look_for_slack();
    reprice(*kind_);
  } else {
    charge_unrecognised(window.work);
  }
  charge_idleness(window);
  last_ = std::move(window);
  if (last_.end_s < closed_at_s_ + kOpenForS) return;
  close_entries();
  for (WorkKind& kind : kinds_) kind.age();
  if (idle_power_) idle_power_->age();
}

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
  // Two kinds can look alike, as when a counter has stood still in one. The one that has run longest is then taken.
  WorkKind* found = nullptr;
  for (WorkKind& kind : kinds_) {
    const bool is_known_here = &kind == kind_ || kind.signature_at(window.lowest).power_w || window.lowest == 0;
    if (is_known_here && (found == nullptr || kind.history().age_s > found->history().age_s) && matches(kind))
      found = &kind;
  }
  // A first window of other work may be half of the work before.
  return found != nullptr || kind_ != nullptr || window.lowest != kDefaultRung ? found : add_kind(window);
}

WorkKind* Lane::add_kind(const Window& window) {
  if (kinds_.size() >= kMostKinds)
    forget(*std::ranges::min_element(kinds_, {}, [](const WorkKind& kind) { return kind.history().age_s; }));
  return &kinds_.emplace_back(next_id_++, card_->ladder, gpus_, window);
}

void Lane::forget(WorkKind& kind) {
  account_.close(kind.id());
  if (&kind == kind_) kind_ = nullptr;
  kinds_.remove_if([&](const WorkKind& one) { return &one == &kind; });
}

// Differences between GPUs are slack only if one counter has shown that they work on the same steps.
void Lane::look_for_slack() {
  const auto joins_them = [&](const auto& entry) {
    return std::ranges::all_of(gpus_, [&](std::size_t gpu) { return entry.second.speaks_for(gpu); });
  };
  if (gpus_.size() == 1 || kind_->slack().least_share < 1 || std::ranges::none_of(kind_->witnesses(), joins_them))
    return;
  const Signature most = most_of(kind_->first_signatures());
  double least_share = 1;
  for (const Signature& gpu : kind_->first_signatures()) least_share = std::min(least_share, working_share(gpu, most));
  use_slack(least_share);
}

void Lane::use_slack(double least_share) {
  if (kind_ == nullptr || least_share >= 1) return;
  reprice(*kind_);
  account_.close(kind_->id());
  const Signature most = most_of(kind_->first_signatures());
  std::vector<double> shares;
  for (const Signature& gpu : kind_->first_signatures()) shares.push_back(working_share(gpu, most));
  const Rung small_step = card_->ladder.safe_rung(goal_.max_slowdown.value_or(0) / 2, kind_->default_mhz());
  kind_->use_slack({least_share, small_step}, gpus_.size() > 1 ? shares : std::vector<double>{});
  // The clocks that are in force are not yet those of the map.
  run_start_s_ = last_.end_s + 2 * card_->lag_s;
}

void Lane::reprice(const WorkKind& kind) {
  const Usage& usage = account_.usage_of(kind.id());
  account_.reprice(kind.id(),
                   price_of(usage, kind.lost_s(usage.stays), kind.power_fall_s(usage.stays), goal_.host_power_w));
}

void Lane::charge_unrecognised(const Usage& work) {
  const Ladder& ladder = card_->ladder;
  account_.charge(kUnrecognisedEntry, work, true);
  account_.reprice(kUnrecognisedEntry,
                   price_of(work, unwitnessed_lost_s(work.stays, ladder, highest_mhz()),
                            power_prior(ladder, highest_mhz(), true).total(work.stays), goal_.host_power_w));
  account_.close(kUnrecognisedEntry);
}

// Before the first work, the GPU may not hold the job's data yet, and so draws less than it will.
void Lane::charge_idleness(const Window& window) {
  if (!idle_power_ && !kinds_.empty()) idle_power_.emplace(power_prior(card_->ladder, highest_mhz(), false));
  account_.charge(kIdleEntry, window.idle, false);
  if (!idle_power_ || window.idle.stays.empty()) return;
  if (window.idle_power) {
    for (const RateSample& sample : idle_power_->admit(*window.idle_power)) idle_power_->learn(sample);
    if (idle_power_->has_changed()) idle_power_->lose_rate();
  }
  const Usage& usage = account_.usage_of(kIdleEntry);
  account_.reprice(kIdleEntry, price_of(usage, {}, idle_power_->total(usage.stays), 0));
}

void Lane::close_entries() {
  closed_at_s_ = last_.end_s;
  account_.close(kIdleEntry);
  for (const WorkKind& kind : kinds_) account_.close(kind.id());
}

Account Lane::close_account() {
  close_entries();
  return account_;
}

std::vector<std::size_t> Lane::independent_gpus() const {
  if (kind_ == nullptr || gpus_.size() == 1) return {};
  using Verdict = Challenge::Verdict;
  const auto gpus_where = [&](const Witness& witness, Verdict verdict) {
    std::vector<std::size_t> found;
    std::ranges::copy_if(gpus_, std::back_inserter(found),
                         [&](std::size_t gpu) { return witness.challenge_on(gpu).verdict() == verdict; });
    return found;
  };
  for (const auto& [source, witness] : kind_->witnesses()) {
    if (source.kind == Source::Kind::steps) return {};
  }
  for (const auto& [source, witness] : kind_->witnesses()) {
    std::vector<std::size_t> moved_it = gpus_where(witness, Verdict::passed);
    const std::size_t unmoved = gpus_where(witness, Verdict::failed).size();
    const auto joins_them_to_others = [&](const auto& entry) {
      const std::vector<std::size_t> joined = gpus_where(entry.second, Verdict::passed);
      return std::ranges::find_first_of(joined, moved_it) != joined.end() && !std::ranges::includes(moved_it, joined);
    };
    if (witness.is_believed() && unmoved > 0 && moved_it.size() + unmoved == gpus_.size() &&
        std::ranges::none_of(kind_->witnesses(), joins_them_to_others))
      return moved_it;
  }
  return {};
}

std::vector<Source> Lane::counters_of(const std::vector<std::size_t>& gpus) const {
  std::vector<Source> counters;
  if (kind_ == nullptr) return counters;
  for (const auto& entry : kind_->witnesses()) {
    const auto speaks = [&](std::size_t gpu) { return entry.second.speaks_for(gpu); };
    if (entry.first.counts_work() && std::ranges::any_of(gpus, speaks)) counters.push_back(entry.first);
  }
  return counters;
}

const WorkKind* Lane::main_kind() const {
  const auto longest = std::ranges::max_element(kinds_, {}, [](const WorkKind& kind) { return kind.history().age_s; });
  return longest == kinds_.end() ? nullptr : &*longest;
}

}  // namespace wattune
