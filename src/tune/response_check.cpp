#include "tune/response_check.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// A job that stops after the step in which its time ran out also takes a little longer at a lower clock.
constexpr double kClearSlowdown = 0.12, kClearShareOfBound = 0.09;
// At three quarters of the clock most jobs slow clearly, and the voltage has nearly stopped falling.
constexpr double kModerateBound = 0.35, kDeepBound = 1.4;
// Jobs that are bound by memory hide this much, and no more.
constexpr double kTellingBound = 0.7, kLeastBound = 0.1;
constexpr double kLeastMemoryUtilizationPct = 3;
constexpr double kSameWorkWithin = 0.15;
// Utilisation is sampled coarsely, so this much of each run's work may be missed or counted twice.
constexpr double kUtilizationBlurS = 0.15;

// A utilisation times the wall time is an amount of work.
std::optional<double> ratio_of_amounts(const Measurement& run, const Measurement& at_default, const char* counter,
                                       double least) {
  const auto own = run.counters.find(counter), usual = at_default.counters.find(counter);
  if (own == run.counters.end() || usual == at_default.counters.end() || usual->second < least) return std::nullopt;
  const auto share_working = [](const Measurement& one) {
    return one.gpus.empty() ? 1 : std::max(0.01, one.gpus[0].busy_fraction.value_or(1));
  };
  return own->second / share_working(run) / (usual->second / share_working(at_default)) * run.time_s.value() /
         at_default.time_s.value();
}

}  // namespace

void ResponseCheck::see(const Measurement& run, std::optional<double> bound) {
  has_seen_any_ = true;
  if (!run.ok()) {
    has_responded_ = has_responded_ || run.status == Status::cut_short || run.status == Status::timeout;
    return;
  }
  // A power limit has no bound of its own, but the clock that it led to has.
  if (!bound && !run.gpus.empty() && !at_default_.gpus.empty() && run.gpus[0].core_mhz > 0)
    bound = at_default_.gpus[0].core_mhz.value_or(0) / run.gpus[0].core_mhz.value() - 1;
  has_responded_ = has_responded_ || run.time_s.value() / at_default_.time_s.value() - 1 >= kClearSlowdown;
  if (bound > deepest_bound_) deepest_bound_ = *bound, deepest_ = run;
}

std::optional<double> ResponseCheck::wanted_bound(bool search_is_ending) const {
  if (!has_seen_any_) return kModerateBound;
  if (has_responded_ || !search_is_ending || deepest_bound_ >= 0.8 * kDeepBound) return std::nullopt;
  // A job that has slowed a little needs no trial that takes more than twice as long.
  const double slowdown = deepest_bound_ > 0 ? deepest_.time_s.value() / at_default_.time_s.value() - 1 : 0;
  return slowdown > kClearSlowdown / 2 ? std::min(kDeepBound, std::max(kTellingBound, 3 * deepest_bound_)) : kDeepBound;
}

bool ResponseCheck::time_is_fixed(double noise) const {
  if (has_responded_ || deepest_bound_ < kLeastBound) return false;
  const double slowdown = deepest_.time_s.value() / at_default_.time_s.value() - 1;
  if (slowdown + noise >= std::min(kClearSlowdown, kClearShareOfBound * deepest_bound_)) return false;
  const auto bytes = ratio_of_amounts(deepest_, at_default_, "mem_util_pct", kLeastMemoryUtilizationPct);
  const double blur = kUtilizationBlurS / at_default_.wall_s.value_or(at_default_.time_s.value());
  if (!bytes || blur > kSameWorkWithin) return deepest_bound_ >= kTellingBound;
  // It moved fewer bytes, so it did less. Or it moved as many and its GPU worked longer, as a server's does.
  const double clock_fall = deepest_bound_ / (1 + deepest_bound_);
  const auto busy_time = ratio_of_amounts(deepest_, at_default_, "gpu_util_pct", 1);
  return *bytes < 1 - std::max(0.05, kSameWorkWithin * clock_fall) - blur ||
         (deepest_bound_ >= kTellingBound && busy_time > 1 + kSameWorkWithin + blur);
}

}  // namespace wattune
