#include "tune/setting_watch.hpp"

#include <algorithm>

namespace wattune {
namespace {

// Boards of one model differ in power by several per cent, and a warm one draws more than a cold one.
constexpr double kPowerTolerance = 0.15;
// The same work on the same model moves the same bytes, so this is far steadier.
constexpr double kMemoryTolerance = 0.08, kLeastMemoryTolerance = 0.04;
constexpr std::size_t kRecentBlocks = 8;
constexpr std::ptrdiff_t kMismatchesToDoubt = 3;
// Longer than most evaluations between steps.
constexpr double kLongestDoubtS = 30;
// For a setting whose slowdown has no bound, such as a power limit.
constexpr double kAssumedWorstSlowdown = 0.5;

const Setting kMatching{{"work", "as tuned"}}, kUnlike{{"work", "other"}};

bool looks_like(const WorkSignature& block, const WorkSignature& known) {
  const auto is_within = [](const auto& seen, const auto& range, double share, double least) {
    if (!seen || !range) return true;
    return seen->high >= range->low - std::max(least, share * range->low) &&
           seen->low <= range->high + std::max(least, share * range->high);
  };
  return is_within(block.power_w, known.power_w, kPowerTolerance, 0) &&
         is_within(block.memory_utilization, known.memory_utilization, kMemoryTolerance, kLeastMemoryTolerance);
}

}  // namespace

SettingWatch::SettingWatch(const Best& best) : best_(best), ledger_(best.goal.max_slowdown) {
  Setting knobs = best.changes;
  std::erase_if(knobs, [](const auto& entry) { return !is_knob(entry.first); });
  const auto bound = clock_bound(knobs, best.default_setting);
  is_safe_for_any_work_ = bound && best.goal.max_slowdown && best.goal.allows(*bound);
  const double tuned = std::max(0.0, best.slowdown.value_or(0)), worst = bound.value_or(kAssumedWorstSlowdown);
  ledger_.revalue(kMatching, {.slowdown_at_most = tuned});
  ledger_.revalue(kUnlike, {.slowdown_at_most = worst});
}

bool SettingWatch::see(const WorkSignature& block, double seconds, bool is_held) {
  if (is_safe_for_any_work_) return true;
  if (std::exchange(was_held_, is_held) != is_held) recent_matches_.clear();
  const WorkSignature& expected = is_held ? best_.signature : best_.default_signature;
  const bool matches = looks_like(block, expected) && (is_held || !expected.is_empty());
  ledger_.charge(!is_held ? Setting{} : matches ? kMatching : kUnlike, seconds);
  recent_matches_.push_back(matches);
  if (recent_matches_.size() > kRecentBlocks) recent_matches_.pop_front();
  const auto mismatches = std::ranges::count(recent_matches_, false);
  unlike_s_ = mismatches >= kMismatchesToDoubt ? unlike_s_ + seconds : 0;

  const bool is_in_debt = ledger_.credit_s() < 0;
  if (is_held) return unlike_s_ == 0 || (!is_in_debt && unlike_s_ <= kLongestDoubtS);
  return mismatches == 0 && recent_matches_.size() == kRecentBlocks && !is_in_debt;
}

}  // namespace wattune
