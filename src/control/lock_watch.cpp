#include "control/lock_watch.hpp"

#include <algorithm>
#include <cmath>

#include "control/limits.hpp"

namespace wattune {
namespace {

constexpr double kRaisedForS = 0.5, kLoweredForS = 1, kLoweredShare = 0.03;

}  // namespace

void LockWatch::was_set(std::optional<unsigned> ceiling_mhz, double t_s) {
  if (ceiling_mhz == written_.back().ceiling_mhz) return;
  written_.push_back({ceiling_mhz, t_s});
  forget_replaced(t_s);
  was_reached_ = false;
  above_since_s_ = below_since_s_ = std::nullopt;
}

void LockWatch::forget_replaced(double now_s) {
  while (written_.size() > 1 && now_s >= written_[1].t_s + kLongestArrivalS) written_.pop_front();
}

LockWatch::Finding LockWatch::see(const ClockSample& sample) {
  forget_replaced(sample.t_s);
  // Locks arrive in the order in which they were written, so those before the one that shows are over.
  const auto shown = std::ranges::find_if(written_, [&](const Written& one) {
    return one.ceiling_mhz && std::abs(static_cast<double>(sample.mhz) - *one.ceiling_mhz) <= kClockToleranceMhz;
  });
  const bool is_shown = shown != written_.end();
  if (is_shown) written_.erase(written_.begin(), shown);
  if (!is_on() || !is_settled()) return Finding::ours;

  const double ceiling_mhz = written_.back().ceiling_mhz.value(), offset_mhz = sample.mhz - ceiling_mhz;
  was_reached_ = was_reached_ || is_shown;
  const auto has_lasted = [&](std::optional<double>& since_s, bool holds, double for_s) {
    since_s = holds && was_reached_ ? std::optional(since_s.value_or(sample.t_s)) : std::nullopt;
    return since_s && sample.t_s >= *since_s + for_s;
  };
  if (has_lasted(above_since_s_, offset_mhz > kWanderMhz, kRaisedForS)) return Finding::raised;
  const bool is_below =
      sample.working && !sample.throttled && !sample.at_boost_limit && offset_mhz < -kLoweredShare * ceiling_mhz;
  return has_lasted(below_since_s_, is_below, kLoweredForS) ? Finding::lowered : Finding::ours;
}

}  // namespace wattune
