#include "live/machine/stored_start.hpp"

#include <algorithm>

#include "tune/taken_run.hpp"

namespace wattune {
namespace {

// Boards of one model differ in power by several per cent, and a warm one draws more than a cold one.
constexpr double kStoredPowerTolerance = 0.15;
// The same work on the same model moves the same bytes, so this is far steadier.
constexpr double kStoredMemoryTolerance = 0.06;
constexpr std::size_t kMismatchesToDoubt = 3;

bool looks_like(const WorkSignature& block, const WorkSignature& known) {
  const auto is_within = [](const auto& seen, const auto& range, double share, double amount) {
    return !seen || !range ||
           (seen->high >= range->low * (1 - share) - amount && seen->low <= range->high * (1 + share) + amount);
  };
  return is_within(block.power_w, known.power_w, kStoredPowerTolerance, 0) &&
         is_within(block.memory_utilization, known.memory_utilization, 0, kStoredMemoryTolerance);
}

}  // namespace

StoredStart::StoredStart(Best best, const Sensors& sensors) : best_(std::move(best)), sensors_(sensors) {}

bool StoredStart::see(double now_s, std::span<const GpuSignals> gpus) {
  const double seconds = now_s - std::exchange(last_s_, now_s).value_or(now_s);
  blocks_.resize(gpus.size(), SignatureBlocks(sensors_));
  if (std::ranges::any_of(gpus, [](const GpuSignals& gpu) { return gpu.state.is_working(); })) work_s_ += seconds;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    joules_ += gpus[i].state.is_working() ? seconds * gpus[i].power_w.value_or(0) : 0;
    const auto block = blocks_[i].add(now_s, gpus[i].state, gpus[i].power_w);
    if (!block) continue;
    // A mismatch outweighs the other GPUs' matches.
    mismatches_ = looks_like(*block, best_.signature) ? mismatches_ - std::min<std::size_t>(1, mismatches_)
                                                      : mismatches_ + 2 * gpus.size() - 1;
    if (mismatches_ == 0) vouched_s_ = work_s_;
  }
  return !has_seen_other_work() && work_s_ < kTrustedS;
}

bool StoredStart::has_seen_other_work() const {
  return mismatches_ >= kMismatchesToDoubt * std::max<std::size_t>(1, blocks_.size());
}

Price StoredStart::price() const {
  Setting knobs = best_.changes;
  std::erase_if(knobs, [](const auto& entry) { return !is_knob(entry.first); });
  const double worst = loss_of(worst_slowdown_at(knobs, best_.default_setting));
  const double slowdown = std::max(0.0, best_.slowdown.value_or(slowdown_of(worst)));
  const double error = best_.slowdown_error.value_or(0), doubtful_s = work_s_ - vouched_s_;
  const double saving = best_.energy_saving.value_or(0) * vouched_s_ / std::max(work_s_, 1e-9);
  return {{vouched_s_ * loss_of(slowdown) + doubtful_s * worst, vouched_s_ * loss_of(std::max(0.0, slowdown - error)),
           vouched_s_ * std::min(worst, loss_of(slowdown + error)) + doubtful_s * worst},
          Estimate::exactly(joules_ * saving / (1 - saving))};
}

}  // namespace wattune
