#include "live/step_windows.hpp"

#include <algorithm>

#include "os/host.hpp"

namespace wattune {
namespace {

constexpr double kUpdatesInWindow = 8, kShortestWindowS = 0.3;

}  // namespace

double shortest_window_s(const Meter& meter) {
  double shortest_s = std::max(kShortestWindowS, 2 * meter.memory_s());
  for (const Gpu& gpu : meter.gpus()) shortest_s = std::max(shortest_s, kUpdatesInWindow * gpu.sensors.timing.period_s);
  return shortest_s;
}

StepWindows::StepWindows(const std::vector<Gpu>& gpus, std::function<void()> sync)
    : meter_(gpus), sync_(std::move(sync)), clock_delay_s_(common_knobs(gpus).clock_delay_s) {
  begin({}, true);
}

void StepWindows::begin(const Plan& plan, bool setting_changed) {
  plan_ = plan;
  lead_in_until_s_ = setting_changed ? monotonic_s() + meter_.memory_s() + clock_delay_s_ : 0;
}

std::optional<Window> StepWindows::step(double work) {
  const double now_s = monotonic_s();
  if (stage_ == Stage::open) {
    if (!tally_.value().add(now_s - std::exchange(last_step_s_, now_s), work)) return std::nullopt;
    if (sync_) sync_();
    meter_.close(span_);
    stage_ = Stage::settling;
    return std::nullopt;
  }
  ++steps_outside_;
  if (stage_ == Stage::settling) return meter_.has_settled(span_) ? std::optional(finish()) : std::nullopt;
  if (now_s < lead_in_until_s_) return std::nullopt;
  if (sync_) sync_();
  span_ = meter_.open(Around::more_work);
  tally_.emplace(plan_, shortest_window_s(meter_));
  stage_ = Stage::open;
  last_step_s_ = monotonic_s();
  return std::nullopt;
}

void StepWindows::leave_out(double seconds) {
  if (stage_ == Stage::leading_in) begin(plan_, true);
  if (stage_ != Stage::open) return;
  last_step_s_ += seconds;
  left_out_s_ += seconds;
}

Window StepWindows::finish() {
  const StepTally& tally = tally_.value();
  Window window{plan_.phase, meter_.take(span_), tally.steps()};
  window.disturbed = pauses_.is_disturbed(tally.pause_s() > 0);
  // A pause is no work, and so earns no credit against the limit.
  window.measured_s = window.run.wall_s.value() - (window.disturbed ? tally.pause_s() : 0) - left_out_s_;
  window.disturbed = std::exchange(left_out_s_, 0) > 0 || window.disturbed;
  window.held_s = window.measured_s * (1 + std::exchange(steps_outside_, 0) / tally.steps());
  scale_run(window.run, 1 / tally.work());
  stage_ = Stage::leading_in;
  lead_in_until_s_ = 0;
  return window;
}

}  // namespace wattune
