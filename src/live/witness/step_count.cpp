#include "live/witness/step_count.hpp"

#include <utility>

#include "live/window_cutter.hpp"

namespace wattune {
namespace {

// A loop that has made no step for this long, beyond being overdue, has probably been interrupted.
constexpr double kStoppedAfterS = 60;

}  // namespace

void StepCount::step(double work, double now_s) {
  const std::lock_guard lock(mutex_);
  const auto before_s = std::exchange(stepped_at_s_, now_s);
  is_paused_ = false;
  const bool counts = before_s && !std::exchange(was_paused_, false);
  if (counts) usual_s_ = next_usual_interval_s(usual_s_, now_s - *before_s);
  // Of the steps between two ticks, only the last one's time matters.
  if (marks_.empty() || !counts || !marks_.back().work)
    marks_.push_back({{}, now_s, counts ? std::optional(0.0) : std::nullopt});
  if (counts) marks_.back() = {{}, now_s, marks_.back().work.value_or(0) + work};
}

void StepCount::pause() {
  const std::lock_guard lock(mutex_);
  is_paused_ = was_paused_ = true;
}

void StepCount::resume() {
  const std::lock_guard lock(mutex_);
  is_paused_ = false;
}

std::vector<Mark> StepCount::take_marks() {
  const std::lock_guard lock(mutex_);
  return std::exchange(marks_, {});
}

Freedom StepCount::freedom(double now_s) const {
  const std::lock_guard lock(mutex_);
  const double late_s = now_s - stepped_at_s_.value_or(now_s) - overdue_after_s(usual_s_);
  if (late_s > kStoppedAfterS) return Freedom::none;
  return late_s > 0 || is_paused_ ? Freedom::safe_step : Freedom::full;
}

}  // namespace wattune
