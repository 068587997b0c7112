#include "live/server/clock_history.hpp"

#include <algorithm>

namespace wattune {
namespace {

// A request that has taken longer is judged by its last part.
constexpr double kRememberedS = 120;

}  // namespace

Rung ClockHistory::Span::lowest() const {
  return stays.empty() ? kDefaultRung : std::ranges::max(stays, {}, &Stay::rung).rung;
}

void ClockHistory::add(const Moment& moment) {
  moments_.push_back(moment);
  while (moments_.front().end_s < moment.end_s - kRememberedS) moments_.pop_front();
}

ClockHistory::Span ClockHistory::between(double from_s, double to_s, double lag_s) const {
  const auto overlap = [](double start, double end, double other_start, double other_end) {
    return std::max(0.0, std::min(end, other_end) - std::max(start, other_start));
  };
  Span span;
  for (auto one = std::ranges::upper_bound(moments_, from_s - lag_s, {}, &Moment::end_s); one != moments_.end();
       ++one) {
    const double start_s = one->end_s - one->seconds, middle_s = one->end_s - one->seconds / 2;
    const double seconds = lag_s > 0 ? one->seconds * overlap(middle_s, middle_s + lag_s, from_s, to_s) / lag_s
                                     : overlap(start_s, one->end_s, from_s, to_s);
    if (seconds <= 0) continue;
    add_stay(span.stays, one->rung, one->working * seconds);
    span.is_doubtful = span.is_doubtful || one->is_doubtful;
    if (!one->dipped_gpu) continue;
    span.is_doubtful = span.is_doubtful || span.dipped_gpu.value_or(*one->dipped_gpu) != one->dipped_gpu;
    std::tie(span.dipped_gpu, span.dip_rung) = std::pair(one->dipped_gpu, one->dip_rung);
    span.dip_s += one->working * seconds;
  }
  if (span.stays.empty() && !moments_.empty()) span.stays = {{moments_.back().rung, 1e-6}};
  return span;
}

double ClockHistory::first_work_after(double from_s) const {
  const auto first = std::find_if(std::ranges::upper_bound(moments_, from_s, {}, &Moment::end_s), moments_.end(),
                                  [](const Moment& moment) { return moment.working > 0; });
  if (moments_.empty()) return from_s;
  const Moment& moment = first == moments_.end() ? moments_.back() : *first;
  return std::max(from_s, moment.end_s - moment.seconds);
}

}  // namespace wattune
