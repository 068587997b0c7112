#include "meter/power_check.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// A board passes its limit for moments, but not by this factor.
constexpr double kMostOverLimit = 2;
constexpr double kMostOfAnyBoardW = 5000;
constexpr double kRefreshEveryS = 1;
constexpr double kHardWorkUtilization = 0.5;

}  // namespace

PowerCheck::PowerCheck(SensorTiming timing, double utilization_lag_s, std::function<std::optional<double>()> limit_w)
    : timing_(timing), utilization_lag_s_(utilization_lag_s), limit_w_(std::move(limit_w)) {
  refresh_limit(-INFINITY);
}

// The limit may have been raised since. It is never lowered here, as a reading may be older than a new limit.
void PowerCheck::refresh_limit(double t_s) {
  const auto limit_w = limit_w_();
  if (limit_w || most_w_ == 0) most_w_ = std::max(most_w_, limit_w ? kMostOverLimit * *limit_w : kMostOfAnyBoardW);
  next_refresh_s_ = t_s + kRefreshEveryS;
}

std::optional<double> PowerCheck::screen(PowerPoll& poll, const std::optional<GpuState>& state) {
  std::optional<double> impossible_w;
  for (std::optional<double>* reading : {&poll.power_w, &poll.instant_w}) {
    if (*reading > most_w_ && poll.t_s >= next_refresh_s_) refresh_limit(poll.t_s);
    if (*reading > most_w_) impossible_w = std::max(impossible_w, std::exchange(*reading, std::nullopt));
  }
  watch_for_freezing(poll, state);
  return impossible_w;
}

void PowerCheck::watch_for_freezing(const PowerPoll& poll, const std::optional<GpuState>& state) {
  if (!poll.power_w) return;
  if (poll.power_w != reading_w_) {
    has_moved_ = reading_w_.has_value();
    reading_w_ = poll.power_w;
    moved_s_ = poll.t_s;
    resting_since_s_ = working_since_s_ = std::nullopt;
    stood_through_rest_ = stood_through_work_ = false;
  }
  if (!state) return;
  has_idle_flag_ = has_idle_flag_ || state->idle;
  // Soon after the reading moved, the utilisation may still show what the GPU did before.
  const bool is_current = poll.t_s > moved_s_ + 2 * utilization_lag_s_;
  const bool rests = state->idle || (is_current && state->is_resting());
  const bool works = !state->idle && state->utilization >= kHardWorkUtilization && (is_current || has_idle_flag_);
  const auto has_lasted = [&](std::optional<double>& since_s, bool holds) {
    since_s = holds ? std::optional(since_s.value_or(poll.t_s)) : std::nullopt;
    return since_s && poll.t_s > *since_s + timing_.memory_s();
  };
  stood_through_rest_ = has_lasted(resting_since_s_, rests) || stood_through_rest_;
  stood_through_work_ = has_lasted(working_since_s_, works) || stood_through_work_;
}

}  // namespace wattune
