#include "live/witness/challenge.hpp"

#include <cmath>

namespace wattune {
namespace {

// At half the clock, the recorded program that depends on it least slows by 0.4 of what it could.
constexpr double kSmallestTrueShare = 0.4;

}  // namespace

Gaussian Challenge::pooled() const { return {weighted_sum_ / weight_, 1 / std::sqrt(weight_)}; }

void Challenge::see(const Gaussian& share) {
  const auto is_off = [&](double by, double deviation) {
    return by > kSmallestTrueShare - kLeastShare / 2 + kDeviationsToPass * deviation;
  };
  // No clock explains that much, so the job has stalled for another reason.
  if (is_off(share.mean - 1, share.deviation)) return;
  if (weight_ > 0 && is_off(std::abs(share.mean - pooled().mean), std::hypot(share.deviation, pooled().deviation)))
    *this = {};
  weight_ += 1 / (share.deviation * share.deviation);
  weighted_sum_ += share.mean / (share.deviation * share.deviation);
  const auto [mean, deviation] = pooled();
  const double needed = verdict_ == Verdict::passed ? kErrorsInInterval : kDeviationsToPass;
  const bool passes = mean >= kLeastShare && mean > needed * deviation;
  const bool fails = mean + kErrorsInInterval * deviation < (kLeastShare + kSmallestTrueShare) / 2;
  verdict_ = passes ? Verdict::passed : fails ? Verdict::failed : Verdict::open;
}

bool Challenge::follows_the_clock() const { return verdict_ == Verdict::passed && pooled().mean > 1 - kLeastShare; }

bool Challenge::is_refuted_by(const Gaussian& share) {
  return share.mean + kErrorsInInterval * share.deviation < kLeastShare;
}

// The delay that a dip causes grows with its length, and the noise with the root of that and one more interval.
double Challenge::seconds_needed(double noise, double interval_s) {
  const double scale_s = std::pow(kDeviationsToPass * noise / (kSmallestTrueShare / 2), 2);
  return scale_s / 2 + std::sqrt(scale_s * scale_s / 4 + scale_s * interval_s);
}

}  // namespace wattune
