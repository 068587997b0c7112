#include "live/slack_map.hpp"

#include <algorithm>
#include <cmath>

namespace wattune {
namespace {

// A GPU that spins in a collective draws about this share of a working one's power.
constexpr double kWaitingPowerShare = 0.25;
// Below this, the memory's utilisation is too coarse to compare.
constexpr double kComparableMemory = 0.15;
// Boards of one model differ by about this much in power on the same work.
constexpr double kBoardSpread = 0.07;

}  // namespace

Signature most_of(std::span<const Signature> gpus) {
  Signature most;
  for (const Signature& gpu : gpus) most = {std::max(most.power_w, gpu.power_w), std::max(most.memory, gpu.memory)};
  return most;
}

double working_share(const Signature& own, const Signature& most) {
  if (!own.power_w || !(most.power_w > 0)) return 1;
  // Some power sensors sample only moments, and may keep missing the same part of every step.
  const double share = own.memory && most.memory >= kComparableMemory
                           ? *own.memory / *most.memory
                           : (*own.power_w / *most.power_w - kWaitingPowerShare) / (1 - kWaitingPowerShare);
  return share > 1 - kBoardSpread ? 1 : std::max(share, kWaitingPowerShare);
}

bool has_slack_moved(std::span<const double> shares, std::span<const Signature> gpus, const Signature& most) {
  if (!(most.memory >= kComparableMemory) || shares.size() != gpus.size()) return false;
  return !std::ranges::equal(shares, gpus, [&](double share, const Signature& gpu) {
    return std::abs(working_share(gpu, most) - share) <= 2 * kBoardSpread;
  });
}

Rung SlackMap::rung_for(double share, Rung job_rung, const Ladder& ladder) const {
  if (job_rung <= small_step || share <= least_share) return job_rung;
  // No GPU goes below the clock that just uses up its slack, until the one that waits most has.
  const double mhz = std::min(ladder.mhz(small_step) * share, ladder.mhz(job_rung) * share / least_share);
  return std::min(job_rung, ladder.nearest(mhz));
}

}  // namespace wattune
