#include "live/ladder.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// Finer steps could not be told apart.
constexpr double kRungSpacing = 0.01;
// Recorded programs pass the clock bound by up to this share of it.
constexpr double kBoundExcess = 0.08;

}  // namespace

void add_stay(Stays& stays, Rung rung, double seconds) {
  if (seconds <= 0) return;
  const auto found = std::ranges::find(stays, rung, &Stay::rung);
  found == stays.end() ? stays.push_back({rung, seconds}) : void(found->seconds += seconds);
}

double seconds_in(std::span<const Stay> stays) {
  double seconds = 0;
  for (const Stay& stay : stays) seconds += stay.seconds;
  return seconds;
}

double worst_loss_of(double fall) { return loss_of((1 + kBoundExcess) * slowdown_of(fall)); }

Ladder::Ladder(const std::vector<unsigned>& supported, double lowest_share)
    : mhz_{static_cast<double>(supported.back())} {
  for (;;) {
    const double wanted = std::floor(mhz_.back() * (1 - kRungSpacing));
    const auto above = std::ranges::upper_bound(supported, wanted);
    const double next = supported.size() == 1 ? wanted : above == supported.begin() ? 0 : *(above - 1);
    if (next <= lowest_share * mhz_.front()) return;
    mhz_.push_back(next);
  }
}

Rung Ladder::nearest(double mhz) const {
  return std::ranges::min_element(mhz_, {}, [&](double own) { return std::abs(own - mhz); }) - mhz_.begin();
}

double Ladder::fall(Rung rung, double default_mhz) const {
  return rung == kDefaultRung ? 0 : std::max(0.0, 1 - mhz_[rung] / default_mhz);
}

double Ladder::worst_loss(Rung rung, double default_mhz) const { return worst_loss_of(fall(rung, default_mhz)); }

double Ladder::worst_lost_s(std::span<const Stay> stays, double default_mhz) const {
  double lost_s = 0;
  for (const auto& [rung, seconds] : stays) lost_s += seconds * worst_loss(rung, default_mhz);
  return lost_s;
}

Rung Ladder::safe_rung(double slowdown, double default_mhz) const {
  Rung rung = kDefaultRung;
  while (rung + 1 < size() && worst_loss(rung + 1, default_mhz) <= loss_of(slowdown)) ++rung;
  return rung;
}

}  // namespace wattune
