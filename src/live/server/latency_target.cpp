#include "live/server/latency_target.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace wattune {
namespace {

// Misses come in bursts, so only this share of those that a target allows is planned for.
constexpr double kPlannedMisses = 0.85, kPlannedMean = 0.92;
// The earnings of this many seconds can be saved up.
constexpr double kSavedS = 10;
// A mean's budget is its room below the target, which is much less than all that it earns.
constexpr double kSavedOfMean = 0.15;
// With few requests, a single miss must not empty it.
constexpr double kLeastCapacity = 2.5;
constexpr double kToShowDefaultMissesS = 15, kToShowDefaultMisses = 5;

}  // namespace

LatencyTarget parse_latency_target(std::string_view text) {
  const std::size_t colon = text.find(':'), equals = text.find('=');
  if (colon >= equals || equals == std::string_view::npos)
    throw bad_input("'{}' is not a target such as first-token:p90=750ms or request:mean=2s", excerpt(text));
  LatencyTarget target{std::string(text), kLatencyNames.parse(lowercase(trim(text.substr(0, colon))))};
  const std::string statistic = lowercase(trim(text.substr(colon + 1, equals - colon - 1)));
  if (statistic != "mean") {
    const auto percent = statistic.starts_with('p') ? parse_number(statistic.substr(1)) : std::nullopt;
    if (!(percent > 0 && percent < 100))
      throw bad_input("'{}' is neither mean nor a percentile such as p90", excerpt(statistic));
    target.share = *percent / 100;
  }
  // Latencies are spoken of in seconds and in milliseconds alike.
  if (parse_number(trim(text.substr(equals + 1)))) throw bad_input("'{}' needs a unit, such as ms or s", excerpt(text));
  target.seconds = parse_duration_s(text.substr(equals + 1));
  if (target.seconds <= 0) throw bad_input("the time in '{}' has to be above 0", excerpt(text));
  return target;
}

// The number of misses, or for a mean the latencies' sum in units of the target.
std::optional<double> LatencyBudget::cost_of(const ServerReading& change) {
  const auto found = change.latencies.find(target_.kind);
  const auto unprovable = [&](const std::string& why) {
    why_unprovable_ = fmt::format("{} {}", change.server, why);
    return std::nullopt;
  };
  const std::string kind = kLatencyNames.of(target_.kind);
  if (found == change.latencies.end()) return unprovable(fmt::format("reports no {} latency", kind));
  const Latencies& latencies = found->second;
  why_unprovable_.clear();
  if (!target_.share) return latencies.sum_s / target_.seconds;
  if (latencies.count_up_to_s.empty())
    return unprovable(fmt::format("reports only the mean {0} latency; use {0}:mean=TIME", kind));
  const auto above = latencies.count_up_to_s.upper_bound(target_.seconds * (1 + 1e-9));
  if (above == latencies.count_up_to_s.begin())
    return unprovable("has no histogram bucket below " + duration_text(above->first));
  const auto& [edge_s, within] = *std::prev(above);
  stricter_s_ = edge_s < target_.seconds * (1 - 1e-9) ? std::optional(edge_s) : std::nullopt;
  return latencies.count - within;
}

double LatencyBudget::capacity() const {
  return std::max(kLeastCapacity, recent_count_ * (target_.share ? allowance() : kSavedOfMean));
}

void LatencyBudget::add(const ServerReading& change, double seconds, bool was_at_default) {
  const auto cost = cost_of(change);
  if (!cost) return;
  const double count = change.latencies.at(target_.kind).count;
  count_ += count;
  cost_ += *cost;
  // An idle spell says nothing about the rate at which requests will come again.
  if (change.output_work > 0 || count > 0) recent_count_ = recent_count_ * std::exp(-seconds / kSavedS) + count;
  const double earned = count * allowance() * (target_.share ? kPlannedMisses : kPlannedMean);
  // Misses at a lowered clock have to be earned back in full. Misses at the default do not, or they would keep the
  // clock there for hours.
  const double deepest = was_at_default ? std::min(left_, -capacity()) : -INFINITY;
  left_ = std::min(std::max(left_ + earned - *cost, deepest), capacity());

  default_s_ = was_at_default ? default_s_ + seconds : 0;
  const double kept = was_at_default ? std::exp(-seconds / (4 * kToShowDefaultMissesS)) : 0;
  default_count_ = kept * (default_count_ + count);
  default_cost_ = kept * (default_cost_ + *cost);
}

double LatencyBudget::fullness() const {
  return why_unprovable_.empty() ? std::clamp(left_ / capacity(), 0.0, 1.0) : 0;
}

bool LatencyBudget::is_missed_at_default() const {
  return default_s_ >= kToShowDefaultMissesS &&
         default_cost_ >= std::max(kToShowDefaultMisses, allowance() * default_count_);
}

LatencyResult LatencyBudget::result() const {
  LatencyResult result{target_.text};
  if (count_ <= 0) return result;
  (target_.share ? result.share_within : result.mean_s) =
      target_.share ? 1 - cost_ / count_ : target_.seconds * cost_ / count_;
  // Past a stricter edge, a latency may still be within the target.
  if (const bool met = cost_ <= allowance() * count_; met || !stricter_s_) result.met = met;
  return result;
}

}  // namespace wattune
