#include "live/budget/ration.hpp"

#include <algorithm>
#include <cmath>

#include "live/gpu_sense.hpp"
#include "live/window_cutter.hpp"

namespace wattune {
namespace {

// Not every card says why its clock is down, so a power this close to the limit counts too.
constexpr double kNearTheLimit = 0.95;

}  // namespace

bool Ration::holds_down(const GpuSignals& signals, bool believes_the_flag) const {
  const GpuState& state = signals.state;
  if (!state.is_working() || !state.core_mhz) return false;
  if (ceiling_mhz) return true;
  const bool says_so = believes_the_flag && std::ranges::count(state.throttle_reasons, kPowerCapReason) > 0;
  return share_w < found_w && (says_so || signals.power_w > kNearTheLimit * share_w);
}

PowerGuess::PowerGuess(double mhz, double watts, double found_w)
    : mhz_(mhz),
      idle_w_(std::min(kUsualIdlePowerShare * found_w, kNearTheLimit * watts)),
      working_w_(watts - idle_w_) {}

double PowerGuess::mhz_with(double watts) const {
  return mhz_ * std::pow(std::max(0.0, watts - idle_w_) / working_w_, 1 / kUsualSteepness);
}
double PowerGuess::watts_at(double mhz) const { return idle_w_ + working_w_ * std::pow(mhz / mhz_, kUsualSteepness); }

}  // namespace wattune
