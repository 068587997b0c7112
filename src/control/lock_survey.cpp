#include "control/lock_survey.hpp"

#include <algorithm>
#include <cmath>

#include "control/limits.hpp"

namespace wattune {
namespace {

// A clock that is still ramping up must not be taken for a lock that was just removed.
constexpr double kSteadyS = 0.3;
// How long to hope for a moment at which neither power nor heat holds the clock down.
constexpr double kThrottledS = 1.5;
// A card comes down from its top clock by itself some time after a job. A long wait before the reset and a short one
// after it make it unlikely that this is taken for a lock.
constexpr double kRestAtTopS = 1, kDropWithinS = 0.2;
constexpr double kLongestStepS = 0.05;
// A faster card wanders further.
constexpr double kWanderShare = 0.01;
// The probe lies this many times further down than a card wanders by itself.
constexpr double kProbeMargins = 3;

}  // namespace

double LockSurvey::margin_mhz() const { return std::max(kWanderMhz, kWanderShare * top_mhz_); }

bool LockSurvey::is_top(unsigned mhz) const { return mhz + kClockToleranceMhz >= top_mhz_; }

bool LockSurvey::is_blind() const { return peak_mhz_ > 0 && !is_top(peak_mhz_) && steady_s_ < kSteadyS; }

SurveyNeed LockSurvey::needs() const {
  return is_done() ? SurveyNeed::nothing : rests_at_top() ? SurveyNeed::rest : SurveyNeed::load;
}

// A lock under which the clock was the same at rest as under load held both ends.
bool LockSurvey::is_single() const {
  return unused_at_rest_ && rest_mhz_.value_or(0) + kClockToleranceMhz >= peak_mhz_;
}

ControlValue LockSurvey::suspected_lock() const {
  if (rests_at_top()) return {top_mhz_, top_mhz_};
  return {is_single() ? peak_mhz_ : std::min(lowest_mhz_, peak_mhz_), peak_mhz_};
}

void LockSurvey::see(const ClockSample& sample) {
  const double step_s = std::min(kLongestStepS, sample.t_s - last_s_.value_or(sample.t_s));
  last_s_ = sample.t_s;
  if (is_done()) return;
  if (!is_under_way()) return watch(sample, step_s);
  if (shows_floor_gone(sample)) {
    lock_ = suspected_lock();
    stage_ = Stage::done;
  } else if (stage_ == Stage::reset) {
    judge(sample, step_s);
  } else {
    follow_probe(sample);
  }
}

void LockSurvey::watch(const ClockSample& sample, double step_s) {
  bool ready = false;
  if (sample.resting) {
    rest_mhz_ = std::min(sample.mhz, rest_mhz_.value_or(sample.mhz));
    unused_at_rest_ = unused_at_rest_ || !sample.in_use;
    rested_s_ += step_s;
    ready = rests_at_top() && rested_s_ >= kRestAtTopS;
  } else if (sample.working) {
    if (sample.mhz > peak_mhz_ + margin_mhz()) steady_s_ = 0;
    peak_mhz_ = std::max(peak_mhz_, sample.mhz);
    const bool is_level = !sample.throttled && sample.mhz + margin_mhz() >= peak_mhz_;
    steady_s_ += is_level ? step_s : 0;
    worked_s_ += step_s;
    ready = is_top(peak_mhz_) || (is_level && steady_s_ >= kSteadyS) || worked_s_ - steady_s_ >= kThrottledS;
  }
  stage_ = ready ? Stage::ready : Stage::watching;
}

// Under load at the top clock there is no lock to find, and so nothing to wait for.
std::optional<unsigned> LockSurvey::choose_probe() const {
  if (!may_probe_ || is_top(peak_mhz_)) return std::nullopt;
  const double highest_mhz = suspected_lock()[1] - kProbeMargins * margin_mhz();
  const auto above = std::ranges::upper_bound(clocks_, highest_mhz, {}, [](unsigned mhz) { return 1.0 * mhz; });
  return above == clocks_.begin() ? std::nullopt : std::optional(*std::prev(above));
}

std::optional<ControlValue> LockSurvey::next_write() const {
  if (stage_ != Stage::ready && stage_ != Stage::probed) return std::nullopt;
  const auto probe_mhz = stage_ == Stage::ready ? choose_probe() : std::nullopt;
  return probe_mhz ? ControlValue{lowest_mhz_, *probe_mhz} : ControlValue{};
}

void LockSurvey::was_written(double t_s) {
  last_write_s_ = t_s;
  if (stage_ == Stage::probed) {
    stage_ = Stage::reset;
    return;
  }
  first_write_s_ = t_s;
  probe_mhz_ = choose_probe();
  stage_ = probe_mhz_ ? Stage::probing : is_top(peak_mhz_) ? Stage::done : Stage::reset;
}

// The card idles as it did not before, so a lock was holding it up. A card also comes down by itself in the end, which
// is why that counts only around the time of the removal.
bool LockSurvey::shows_floor_gone(const ClockSample& sample) const {
  if (rests_at_top()) return sample.resting && sample.mhz + margin_mhz() < probe_mhz_.value_or(top_mhz_);
  const bool is_timely = !arrived_s_ || sample.t_s < *arrived_s_ + kSteadyS;
  return is_single() && is_timely && !sample.throttled && sample.mhz < peak_mhz_ / 2;
}

void LockSurvey::follow_probe(const ClockSample& sample) {
  const double probe_mhz = probe_mhz_.value();
  // The probe cannot raise the clock, so this is someone's earlier change that has only now arrived.
  if (sample.working && !rests_at_top()) peak_mhz_ = std::max(peak_mhz_, sample.mhz);
  if (!sample.working && rest_mhz_.value_or(0) <= probe_mhz + kClockToleranceMhz) return;
  has_probe_shown_ = !sample.throttled && std::abs(sample.mhz - probe_mhz) <= kClockToleranceMhz;
  if (has_probe_shown_ || sample.t_s >= last_write_s_ + kLongestArrivalS) stage_ = Stage::probed;
}

void LockSurvey::judge(const ClockSample& sample, double step_s) {
  const bool has_left_probe = has_probe_shown_ && sample.mhz > probe_mhz_.value() + kClockToleranceMhz;
  if (!arrived_s_ && (has_left_probe || sample.t_s >= last_write_s_ + kLongestArrivalS)) arrived_s_ = sample.t_s;
  bool is_locked = false, is_free = false;
  if (rests_at_top()) {
    is_free = arrived_s_ && sample.t_s > first_write_s_ + kDropWithinS;
  } else if (!is_top(peak_mhz_) && (sample.mhz > peak_mhz_ + margin_mhz() || is_top(sample.mhz))) {
    is_locked = ++risen_samples_ >= 2;
  } else if (sample.working && arrived_s_) {
    worked_since_arrival_s_ += step_s;
    level_since_arrival_s_ += sample.throttled ? 0 : step_s;
    is_free = level_since_arrival_s_ >= kSteadyS || worked_since_arrival_s_ >= kThrottledS;
  }
  if (is_locked) lock_ = suspected_lock();
  if (is_locked || is_free) stage_ = Stage::done;
}

bool LockSurvey::see_without_floor(const ClockSample& sample, unsigned ceiling_mhz) {
  const unsigned rest_mhz = rest_mhz_.value_or(0);
  if (lock_.empty() || !unused_at_rest_ || lock_[0] >= rest_mhz) return false;
  const bool rests_lower = sample.resting && sample.mhz + margin_mhz() < std::min(rest_mhz, ceiling_mhz);
  // It has to last, since a card passes through lower clocks as it changes its state.
  lower_since_s_ = rests_lower ? std::optional(lower_since_s_.value_or(sample.t_s)) : std::nullopt;
  if (!lower_since_s_ || sample.t_s < *lower_since_s_ + kSteadyS) return false;
  lock_[0] = std::min(rest_mhz, lock_[1]);
  return true;
}

}  // namespace wattune
