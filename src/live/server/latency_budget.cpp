#include "live/server/latency_budget.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace wattune {
namespace {

// Misses come in bursts, so only this share of those that a target allows is planned for.
constexpr double kPlannedMisses = 0.9, kPlannedMean = 0.98;
// The capacity is what is earned in this time, or while so many requests follow each other or so many pages come.
// What a clock does shows no sooner, and must not be outrun.
constexpr double kSavedS = 10, kSavedRequests = 1.5, kSavedPages = 15;
// A mean's budget is its room below the target, which is much less than all that it earns.
constexpr double kSavedOfMean = 0.1;
// With few requests, a single miss must not empty it.
constexpr double kLeastCapacity = 2.5;
// It holds this many capacities. Below the reserve, the clock rises towards the default, at first only slowly.
constexpr double kMostCapacities = 2, kReserve = 0.5;
// The depth is the logarithm of the clock's fall. Earning or spending one capacity moves it this far near the depth at
// which there were misses last. It grows faster with the square of the distance from there, in units of the width.
constexpr double kCarefulPace = 0.15, kFastestPace = 1.5, kCarefulWidth = 0.12;
// It stays this close to the clock in force, which something else may be holding up.
constexpr double kLeadWhileEarning = 0.15, kLeadWhileMissing = 0.05;
constexpr double kToShowDefaultMissesS = 15, kToShowDefaultMisses = 5;

}  // namespace

std::optional<LatencyBudget::Cost> LatencyBudget::cost_of(const EngineReading& change) {
  const auto found = change.latencies.find(target_.kind);
  const auto unprovable = [&](std::string why) {
    why_unprovable_ = std::move(why);
    return std::nullopt;
  };
  const std::string kind = kLatencyNames.of(target_.kind);
  if (found == change.latencies.end()) return unprovable(fmt::format("reports no {} latency", kind));
  const Latencies& latencies = found->second;
  if (latencies.count <= 0) return std::nullopt;
  if (latencies.sum_s <= 0) return unprovable(fmt::format("reports every {} latency as exactly 0", kind));
  why_unprovable_.clear();
  if (!target_.share) return Cost{latencies.sum_s / target_.seconds, latencies.sum_s / target_.seconds};
  const std::map<double, double>& edges = latencies.count_up_to_s;
  if (edges.empty()) return unprovable(fmt::format("reports only the mean {0} latency; use {0}:mean=TIME", kind));
  const auto above = edges.upper_bound(target_.seconds * (1 + 1e-9));
  if (above == edges.begin()) return unprovable("has no histogram bucket below " + duration_text(above->first));
  const auto& [edge_s, within] = *std::prev(above);
  stricter_s_ = edge_s < target_.seconds * (1 - 1e-9) ? std::optional(edge_s) : std::nullopt;
  const double perhaps_within = !stricter_s_ ? within : above == edges.end() ? latencies.count : above->second;
  return Cost{latencies.count - within, latencies.count - perhaps_within};
}

double LatencyBudget::capacity() const {
  const double count = recent_count_ * saved_s_ / std::max(recent_s_, 1.0);
  return std::max(kLeastCapacity, count * (target_.share ? allowance() : kSavedOfMean));
}

void LatencyBudget::add(const Entry& entry) {
  const double turnover_s = std::max({kSavedS, kSavedRequests * entry.request_s, kSavedPages * entry.busy_s});
  saved_s_ = std::lerp(std::max(saved_s_, kSavedS), turnover_s, 0.1);
  const double kept = std::exp(-entry.busy_s / saved_s_);
  recent_count_ *= kept;
  recent_s_ = kept * recent_s_ + entry.busy_s;
  default_s_ = entry.met_fall == 0 ? default_s_ + entry.busy_s : 0;
  const auto cost = cost_of(entry.change);
  if (!cost) return;
  const double count = entry.change.count_of(target_.kind);
  count_ += count;
  recent_count_ += count;
  cost_ = {cost_.most + cost->most, cost_.least + cost->least};

  const double gain = count * allowance() * (target_.share ? kPlannedMisses : kPlannedMean) - cost->most;
  // Misses at a lowered clock have to be earned back in full. Misses at the default do not, or they would keep the
  // clock there for hours.
  const double deepest = entry.met_fall == 0 ? std::min(left_, -capacity()) : -INFINITY;
  left_ = std::min(std::max(left_ + gain, deepest), kMostCapacities * capacity());
  move_depth(gain / capacity(), entry);

  const double remembered = entry.met_fall == 0 ? std::exp(-entry.busy_s / (4 * kToShowDefaultMissesS)) : 0;
  default_count_ = remembered * (default_count_ + count);
  default_cost_ = remembered * (default_cost_ + cost->most);
}

void LatencyBudget::move_depth(double capacities, const Entry& entry) {
  const double in_force = -std::log1p(-entry.fall);
  if (capacities < 0) {
    missed_at_depth_ = -std::log1p(-entry.met_fall);
    depth_ = std::max(0.0, std::min(depth_, in_force + kLeadWhileMissing) + kCarefulPace * capacities);
    return;
  }
  const double pace =
      std::min(kFastestPace, kCarefulPace * (1 + std::pow((depth_ - missed_at_depth_) / kCarefulWidth, 2)));
  depth_ = std::min(depth_ + pace * capacities, std::max(depth_, in_force + kLeadWhileEarning));
}

double LatencyBudget::allowed_fall() const {
  if (count_ == 0 && why_unprovable_.empty()) return 1;
  return is_overdrawn() ? 0 : -std::expm1(-depth_) * std::cbrt(std::min(1.0, left_ / (kReserve * capacity())));
}

bool LatencyBudget::is_missed_at_default() const {
  return default_s_ >= kToShowDefaultMissesS &&
         default_cost_ >= std::max(kToShowDefaultMisses, allowance() * default_count_);
}

LatencyResult LatencyBudget::result(double unseen_share) const {
  LatencyResult result{target_.text};
  if (count_ <= 0) return result;
  const double unseen = unseen_share * count_, allowed = allowance() * (count_ + unseen);
  (target_.share ? result.share_within : result.mean_s) =
      target_.share ? (count_ - cost_.most) / (count_ + unseen) : target_.seconds * cost_.most / count_;
  // An unseen latency counts as a miss, or as twice a mean's target, where it is to be shown that the target was met.
  if (cost_.most + unseen * (target_.share ? 1 : 2) <= allowed && why_unprovable_.empty()) result.met = true;
  if (cost_.least > allowed) result.met = false;
  return result;
}

}  // namespace wattune
