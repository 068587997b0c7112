#include "meter/counter_edge.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// A counter that stands still for this many of its periods is stuck.
constexpr double kPatienceInPeriods = 3.5;
// A period is learned only from updates that the host did not sleep through.
constexpr double kLargestDoubtShare = 0.2;

}  // namespace

void CounterPeriod::learn(const CounterMark& one, const CounterMark& next) {
  const double gap_s = next.t_s - one.t_s, doubt_s = one.doubt_s + next.doubt_s;
  if (measured_s_ || doubt_s > kLargestDoubtShare * gap_s) return;
  measured_s_ = gap_s;
  for (const double usual_s : {sensors_.timing.period_s, sensors_.counter_period_s}) {
    if (std::abs(gap_s - usual_s) <= doubt_s) measured_s_ = usual_s;
  }
}

void CounterEdge::add(const PowerPoll& poll, CounterPeriod& period) {
  if (done_ || poll.t_s < not_before_s_) return;
  began_s_ = began_s_.value_or(poll.t_s);
  if (poll.counter_j) {
    if (last_ && poll.counter_j != last_->counter_j) {
      const double since_s = std::min(poll.t_s - last_->t_s, period.seconds());
      const CounterMark change{poll.t_s - since_s / 2, since_s / 2, *poll.counter_j};
      if (last_change_) period.learn(*last_change_, change);
      if (!first_change_) first_change_ = change;
      last_change_ = change;
      done_ = period.is_measured();
    }
    if (!first_) first_ = poll;
    last_ = poll;
  }
  done_ = done_ || poll.lost || poll.t_s > *began_s_ + kPatienceInPeriods * period.seconds();
}

std::optional<CounterMark> CounterEdge::earlier(const CounterPeriod& period) const {
  if (!first_ || !first_change_) return std::nullopt;
  const double t_s = std::clamp(first_change_->t_s - period.seconds(), first_->t_s - period.seconds(), first_->t_s);
  return CounterMark{t_s, period.is_measured() ? first_change_->doubt_s : period.seconds() / 2,
                     first_->counter_j.value()};
}

std::optional<double> CounterEdge::power_w(const CounterPeriod& period) const {
  const auto before = earlier(period);
  if (!before || !(first_change_->joules > before->joules)) return std::nullopt;
  return (first_change_->joules - before->joules) / (first_change_->t_s - before->t_s);
}

}  // namespace wattune
