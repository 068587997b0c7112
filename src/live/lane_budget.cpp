// What a power budget does to a lane, and what it has to know of one.
#include <algorithm>

#include "live/lane.hpp"

namespace wattune {
namespace {

// Each look at the default comes when the work is this many times as old as at the last, or this much older.
constexpr double kRationedLookGrowth = 4, kLongestWithoutLookS = 900;

// Speed follows the clock less and less towards the top, so the work loses at most as much by the clock that it lacks
// as by the same fall below its default.
double loss_above_default(const WorkKind& kind, const Ladder& ladder) {
  const double fall = kind.shortage().fall;
  const Stay second{ladder.nearest((1 - fall) * kind.default_mhz()), 1};
  const double fall_below = ladder.fall(second.rung, kind.default_mhz());
  return fall_below > 0 ? fall * std::clamp(kind.lost_s({&second, 1}).value / fall_below, 0.0, 1.0) : fall;
}

}  // namespace

// Witnesses compare the work with the best that the budget allows. What even that costs is known only by the clock.
void Lane::charge_shortage(const Window& window, double credit_before_s) {
  const double work_s = seconds_in(window.work.stays);
  const Shortage shortage = kind_ != nullptr ? kind_->shortage() : window.shortage.value_or(Shortage{highest_mhz()});
  if (shortage.worst_fall > 0) {
    const double loss = kind_ != nullptr ? loss_above_default(*kind_, card_->ladder) : shortage.fall;
    const double power_fall_s = work_s * shortage.power_fall;
    account_.add(price_of(window.work, {work_s * loss, 0, work_s * shortage.worst_fall},
                          {power_fall_s, power_fall_s / (2 * kErrorsInInterval)}, goal_.host_power_w));
  }
  const double fall_s = card_->ladder.worst_lost_s(window.work.stays, shortage.default_mhz);
  const double rationed_s = work_s > 0 ? fall_s * window.rationed_s / work_s : 0;
  account_.note_causes(fall_s - rationed_s, rationed_s + work_s * shortage.fall);
  if (window.shortage) account_.excuse_debt(credit_before_s - account_.credit_s());
}

bool Lane::is_rationed() const { return last_.is_granted_a_look || (last_.shortage && account_.credit_s() < kTickS); }

bool Lane::lacks_a_look() const {
  if (last_.is_resting || !last_.signature) return false;
  if (kind_ == nullptr) return true;
  const WorkKind::History& history = kind_->history();
  return kind_->witness_for(gpus_.front()) != nullptr &&
         history.age_s >
             std::min(kRationedLookGrowth * history.looked_at_s, history.looked_at_s + kLongestWithoutLookS);
}

std::vector<std::pair<double, double>> Lane::losses_by_clock() const {
  if (kind_ == nullptr) return {};
  const double least = loss_above_default(*kind_, card_->ladder);
  std::vector<std::pair<double, double>> losses{{kind_->default_mhz() / (1 - kind_->shortage().fall), 0},
                                                {kind_->default_mhz(), least}};
  for (Rung rung = 1; rung < card_->ladder.size(); ++rung) {
    const Stay second{rung, 1};
    if (card_->ladder.mhz(rung) < kind_->default_mhz())
      losses.emplace_back(card_->ladder.mhz(rung),
                          std::max(losses.back().second, std::lerp(least, 1, kind_->lost_s({&second, 1}).value)));
  }
  return losses;
}

}  // namespace wattune
