#include "drive/step_windows.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kUpdatesInWindow = 8, kShortestWindowS = 0.3;
constexpr std::size_t kFewestSteps = 3;
// A pause is one step that is this many times the usual, and adds this share to its window.
constexpr double kPauseFactor = 1.5, kPauseShare = 0.05;

}  // namespace

StepWindows::StepWindows(const std::vector<Gpu>& gpus, std::function<void()> sync)
    : meter_(gpus),
      sync_(std::move(sync)),
      shortest_s_(kShortestWindowS),
      clock_delay_s_(common_knobs(gpus).clock_delay_s) {
  for (const Gpu& gpu : gpus) {
    shortest_s_ =
        std::max({shortest_s_, kUpdatesInWindow * gpu.sensors.timing.period_s, 2 * gpu.sensors.timing.memory_s()});
  }
  lead_in();
}

void StepWindows::lead_in() {
  if (stage_ != Stage::leading_in) meter_.discard(span_);
  stage_ = Stage::leading_in;
  stage_start_s_ = monotonic_s();
}

void StepWindows::open() {
  if (sync_) sync_();
  span_ = meter_.open(Around::more_work);
  stage_ = Stage::open;
  stage_start_s_ = last_step_s_ = monotonic_s();
  steps_s_.clear();
}

bool StepWindows::held_a_pause(double length_s) const {
  const double usual_s = median(steps_s_), longest_s = std::ranges::max(steps_s_);
  return longest_s > kPauseFactor * usual_s && longest_s - usual_s > kPauseShare * length_s;
}

std::optional<Measurement> StepWindows::step() {
  const double now_s = monotonic_s();
  if (stage_ == Stage::leading_in) {
    if (now_s - stage_start_s_ >= meter_.memory_s() + clock_delay_s_) open();
    return std::nullopt;
  }
  if (stage_ == Stage::open) {
    steps_s_.push_back(now_s - std::exchange(last_step_s_, now_s));
    if (steps_s_.size() < kFewestSteps || now_s - stage_start_s_ < shortest_s_) return std::nullopt;
    if (sync_) sync_();
    meter_.close(span_);
    stage_ = Stage::settling;
    if (!held_a_pause(monotonic_s() - stage_start_s_)) return spoiled_in_a_row_ = 0, std::nullopt;
    // Slow steps that keep coming, as with gradient accumulation, are part of the work. Longer windows even them out.
    if (++spoiled_in_a_row_ >= 2) shortest_s_ *= 2;
    lead_in();
    return std::nullopt;
  }
  if (!meter_.has_settled(span_)) return std::nullopt;
  Measurement run = meter_.take(span_);
  scale_run(run, 1 / static_cast<double>(steps_s_.size()));
  stage_ = Stage::leading_in;
  stage_start_s_ = -INFINITY;
  return run;
}

}  // namespace wattune
