#include "live/budget/appetite.hpp"

#include <algorithm>

#include "control/limits.hpp"

namespace wattune {
namespace {

// A GPU lends its share after a rest of this length. If it soon wants it back, it waits twice as long the next time,
// since every move of watts disturbs the other GPUs.
constexpr double kShortestPatienceS = 2, kLongestPatienceS = 30;
// A power reading may show this much of the past, and a challenge's dip is over within it.
constexpr double kSensorMemoryS = 1.5;
constexpr double kRememberedForS = 5;
// Work that is not held down keeps this much room above its highest power.
constexpr double kHeadroom = 1.1;
// A card at its limit hunts, so its clock has to move by this share to tell anything. Work that is bound by the memory
// may draw as little as the root of the clock.
constexpr double kLeastTellingMove = 0.04, kLeastSteepness = 0.5;

}  // namespace

bool Appetite::see(const GpuSignals& signals, const Ration& ration, double now_s, bool may_learn) {
  const double seconds = std::min(kSensorMemoryS, now_s - std::exchange(now_s_, now_s));
  if (std::exchange(share_w_, ration.share_w) != ration.share_w) shared_at_s_ = now_s;
  // A GPU that cannot be read may be working.
  const GpuState& state = signals.state;
  if (state.utilization && !state.is_working()) {
    lends_ = now_s > worked_at_s_ + patience_s_;
    if (lends_) rested_at_s_ = now_s;
    return false;
  }
  const double rest_s = now_s - std::exchange(worked_at_s_, now_s);
  if (std::exchange(lends_, false)) {
    patience_s_ = rest_s < 2 * patience_s_ ? std::min(kLongestPatienceS, 2 * patience_s_) : kShortestPatienceS;
    rested_at_s_ = now_s;
    if (rest_s > kLongestPatienceS) point_ = earlier_ = {};
    return true;
  }
  const bool is_held = ration.holds_down(signals);
  if (is_held) held_at_s_ = now_s;
  if (may_learn && state.core_mhz && now_s >= shared_at_s_ + kSlowestKnownArrivalS) learn(signals, is_held, seconds);
  return false;
}

void Appetite::learn(const GpuSignals& signals, bool is_held, double seconds) {
  if (is_held) {
    if (!point_.is_held_down || point_.watts != share_w_) begin_point(share_w_, true);
  } else if (!is_held_down() && signals.power_w && now_s_ > rested_at_s_ + kSensorMemoryS) {
    if (point_.is_held_down) begin_point(0, false);
    point_.watts = std::max(kHeadroom * *signals.power_w, point_.watts * std::exp(-seconds / (4 * kRememberedForS)));
  } else {
    return;
  }
  point_.seconds = std::min(kRememberedForS, point_.seconds + seconds);
  if (point_.seconds > 0) point_.mhz = std::lerp(point_.mhz, signals.state.core_mhz.value(), seconds / point_.seconds);
}

// Two shares in a row show how steeply the power follows the clock, unless the work has changed in between.
void Appetite::begin_point(double watts, bool is_held) {
  if (point_.is_held_down && earlier_.is_held_down && std::abs(point_.mhz / earlier_.mhz - 1) > kLeastTellingMove) {
    const double seen = std::log(point_.watts / earlier_.watts) / std::log(point_.mhz / earlier_.mhz);
    if (seen > kLeastSteepness / 2)
      steepness_ = std::sqrt(steepness_ * std::clamp(seen, kLeastSteepness, kUsualSteepness));
  }
  earlier_ = std::exchange(point_, {point_.mhz, watts, 0, is_held});
}

bool Appetite::is_held_down() const { return now_s_ < held_at_s_ + kSensorMemoryS; }

double Appetite::watts_for(double mhz) const {
  const double speed = point_.is_held_down ? mhz / point_.mhz : std::min(1.0, mhz / point_.mhz);
  return std::clamp(point_.watts * std::pow(speed, steepness_), range_.lowest_w, range_.found_w);
}

double Appetite::free_mhz() const {
  const double mhz =
      point_.is_held_down ? PowerGuess(point_.mhz, point_.watts, range_.found_w).mhz_with(range_.found_w) : 0;
  return std::max(point_.mhz, std::min(mhz, range_.top_mhz));
}

}  // namespace wattune
