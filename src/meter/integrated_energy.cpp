#include "meter/integrated_energy.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

constexpr double kLargestMissingShare = 0.25;

}  // namespace

void IntegratedEnergy::add(const PowerPoll& poll, const Edges& edges) {
  const double since_s = std::max(last_poll_s_.value_or(poll.t_s), edges.start_s);
  last_poll_s_ = poll.t_s;
  if (!poll.power_w) {
    missing_s_ += std::max(0.0, std::min(poll.t_s, edges.end_s) - since_s);
    return;
  }
  if (!last_ || poll.t_s <= edges.start_s) first_w_ = poll.power_w;
  if (poll.t_s > edges.start_s) {
    const double before_w = last_ ? last_->power_w.value() : *poll.power_w;
    const double step_s = poll.t_s - (last_ ? std::max(last_->t_s, edges.start_s) : edges.start_s);
    joules_ += step_s * (*poll.power_w + before_w) / 2;
    // A change happened somewhere between two polls, and somewhere in the part of a period that the sensor skips.
    const double unseen_s = timing_.lag_s > 0 ? 0 : std::max(0.0, timing_.period_s - timing_.window_s);
    const double doubt_j = std::abs(*poll.power_w - before_w) * (unseen_s + step_s) / 2;
    doubt_sum_j_ += doubt_j;
    doubt_squares_ += doubt_j * doubt_j;
  }
  last_ = poll;
}

std::optional<Energy> IntegratedEnergy::result(const Edges& edges) const {
  const double length_s = edges.end_s - edges.start_s;
  // A shorter span can fall wholly between the sensor's windows.
  if (!last_ || !first_w_ || length_s < 2 * timing_.period_s) return std::nullopt;
  if (missing_s_ > kLargestMissingShare * length_s) return std::nullopt;
  const double delay_s = timing_.delay_s(), waited_s = last_->t_s - edges.end_s, last_w = last_->power_w.value();
  const double after_w = is_complete(edges) ? last_w : edges.after_w.value_or(last_w);
  const double outside_j = *first_w_ * delay_s + after_w * (waited_s - delay_s);

  // An average still holds the end of the span, which is taken to be evenly spread.
  const double oldest_s = std::min(timing_.window_s, waited_s + length_s);
  const double unshown_j = (last_w - after_w) * std::max(0.0, timing_.window_s - (waited_s + oldest_s) / 2);

  // The doubts are independent and uniform, so many of them add up to three deviations at most.
  double error_j = std::min(doubt_sum_j_, std::sqrt(3 * doubt_squares_));
  error_j += kOutsidePowerDoubt * (*first_w_ * delay_s + after_w * std::abs(waited_s - delay_s));
  error_j += delay_s * (std::abs(last_w - after_w) + std::abs(*first_w_ - edges.before_w.value_or(*first_w_)));
  const double mean_w = joules_ / (last_->t_s - edges.start_s);
  error_j += missing_s_ * mean_w;
  if (edges.amid_work) error_j += delay_s * (std::abs(*first_w_ - mean_w) + std::abs(after_w - mean_w));
  return Energy{joules_ - outside_j + unshown_j, error_j};
}

}  // namespace wattune
