#include "live/budget/clock_brake.hpp"

#include <algorithm>

namespace wattune {
namespace {

// A power reading shows a new clock after this long.
constexpr double kSettlingS = 1.5;
// The power is kept between this share of the budget and all of it.
constexpr double kLeastUse = 0.95;
// A rise is careful, and a fall is quick. Both are in levels for each share by which the power is off.
constexpr double kRiseGain = 0.3, kFallGain = 2;

}  // namespace

void ClockBrake::apply_fully(double now_s) {
  level_ = 0;
  moved_at_s_ = now_s;
}

void ClockBrake::see(double now_s, double power_w, double budget_w, bool holds_work_down) {
  if (now_s < moved_at_s_ + kSettlingS) return;
  moved_at_s_ = now_s;
  unavoidable_w_ = level_ == 0 && power_w > budget_w ? power_w : 0;
  const double room = (1 + kLeastUse) / 2 - power_w / budget_w;
  if (power_w > budget_w) level_ = std::max(0.0, level_ + kFallGain * room);
  if (power_w < kLeastUse * budget_w && holds_work_down) level_ = std::min(1.0, level_ + kRiseGain * room);
}

}  // namespace wattune
