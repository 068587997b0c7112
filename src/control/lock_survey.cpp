#include "control/lock_survey.hpp"

#include <algorithm>
#include <cmath>

#include "control/limits.hpp"

namespace wattune {
namespace {

// A clock that is still ramping up must not be taken for a lock that was just removed.
constexpr double kSteadyS = 0.3;
constexpr double kNoRiseS = 0.4;
// How long to hope for a moment at which neither power nor heat holds the clock down.
constexpr double kThrottledS = 1.5;
// A card comes down from its top clock by itself some time after a job. A long wait before the reset and a short one
// after it make it unlikely that this is taken for a lock.
constexpr double kRestAtTopS = 1, kDropWithinS = 0.2;
constexpr double kLongestStepS = 0.05;
// A card that boosts moves by a step or two as it warms up.
constexpr double kWanderMhz = 20, kWanderShare = 0.01;

constexpr double kRaisedForS = 0.5, kLoweredForS = 1, kLoweredShare = 0.03;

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
  if (stage_ == Stage::reset) return judge(sample, step_s);
  if (stage_ != Stage::done) watch(sample, step_s);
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

void LockSurvey::was_reset(double t_s) {
  reset_s_ = t_s;
  stage_ = is_top(peak_mhz_) ? Stage::done : Stage::reset;
}

void LockSurvey::judge(const ClockSample& sample, double step_s) {
  bool is_locked = false, is_free = false;
  if (rests_at_top()) {
    is_free = sample.t_s > reset_s_ + kDropWithinS;
    is_locked = !is_free && sample.resting && sample.mhz + margin_mhz() < top_mhz_;
  } else if (sample.mhz > peak_mhz_ + margin_mhz() || is_top(sample.mhz)) {
    is_locked = ++risen_samples_ >= 2;
  } else if (is_single() && !sample.throttled && sample.mhz < peak_mhz_ / 2) {
    // The job has just stopped, and the card idles as it did not before.
    is_locked = sample.t_s < reset_s_ + kNoRiseS;
  } else if (sample.working) {
    worked_since_reset_s_ += step_s;
    level_since_reset_s_ += sample.throttled ? 0 : step_s;
    is_free = level_since_reset_s_ >= kNoRiseS || worked_since_reset_s_ >= kThrottledS;
  }
  if (is_locked) lock_ = suspected_lock();
  if (is_locked || is_free) stage_ = Stage::done;
}

bool LockSurvey::see_without_floor(const ClockSample& sample, unsigned ceiling_mhz) {
  const unsigned rest_mhz = rest_mhz_.value_or(0);
  if (lock_.empty() || !unused_at_rest_ || lock_[0] >= rest_mhz) return false;
  const bool rests_lower = sample.resting && sample.mhz + margin_mhz() < std::min(rest_mhz, ceiling_mhz);
  // It has to last, since our own previous lock may still be holding the clock down.
  lower_since_s_ = rests_lower ? std::optional(lower_since_s_.value_or(sample.t_s)) : std::nullopt;
  if (!lower_since_s_ || sample.t_s < *lower_since_s_ + kSteadyS) return false;
  lock_[0] = std::min(rest_mhz, lock_[1]);
  return true;
}

LockWatch::Finding LockWatch::see(const ClockSample& sample) {
  const double offset_mhz = static_cast<double>(sample.mhz) - ceiling_mhz_;
  was_reached_ = was_reached_ || std::abs(offset_mhz) <= kClockToleranceMhz;
  const auto has_lasted = [&](std::optional<double>& since_s, bool holds, double for_s) {
    since_s = holds && was_reached_ ? std::optional(since_s.value_or(sample.t_s)) : std::nullopt;
    return since_s && sample.t_s >= *since_s + for_s;
  };
  if (has_lasted(above_since_s_, offset_mhz > kWanderMhz, kRaisedForS)) return Finding::raised;
  const bool is_below = sample.working && !sample.throttled && offset_mhz < -kLoweredShare * ceiling_mhz_;
  return has_lasted(below_since_s_, is_below, kLoweredForS) ? Finding::lowered : Finding::ours;
}

}  // namespace wattune
