#include "live/loop_driver.hpp"

#include "device/knob_errors.hpp"
#include "device/selection.hpp"
#include "os/host.hpp"

namespace wattune {
namespace {

// A loop may begin with work on the CPU, so it gets this many looks, ever further apart.
constexpr int kMostIdleWindows = 6;
constexpr std::size_t kStepsBeforeNextLook = 10;

}  // namespace

LoopDriver::LoopDriver(LoopJob job) : job_(std::move(job)), steps_to_skip_(job_.warm_up_steps) {
  refuse_if_read_only();
  job_.hold.earlier_rest = rest_clocks_of(job_.visible.required().gpus);
  // Among several GPUs, the job's own show only once it computes.
  if (job_.visible.was_named() || job_.visible.gpus.size() == 1)
    hold_ = std::make_unique<GpuHold>(job_.visible, job_.hold);
}

bool LoopDriver::step(double work) {
  resume();
  if (steps_to_skip_ > 0) {
    --steps_to_skip_;
    return false;
  }
  if (!knows_gpus_) users_.look(job_.visible.gpus, job_.hold.running_job.value(), monotonic_s());
  if (!windows_) windows_.emplace(hold_ ? hold_->gpus() : job_.visible.gpus, job_.sync);
  std::optional<Window> window = windows_->step(work);
  if (!window) return false;
  if (hold_ && !hold_->is_intact()) throw device_error("the guardian has died");
  if (!window->run.ok()) throw device_error("{}", window->run.detail);
  window->run.workload = job_.key.workload();
  tuning_ ? observe(std::move(*window)) : prepare(std::move(*window));
  return true;
}

// The first windows show which GPUs are the job's, and carry the load under which their locks are found.
void LoopDriver::prepare(Window window) {
  if (!knows_gpus_) return take_own_gpus(std::move(window.run));
  prepared_s_ += window.held_s;
  if (hold_->status().survey_needs != SurveyNeed::nothing) return;
  tuning_.emplace(
      tune_held_loop(job_, *hold_, choose_knobs(*hold_, window.run, {}, job_.goal), window.run, prepared_s_));
  applied_ = tuning_->as_found();
  follow_plan();
}

void LoopDriver::take_own_gpus(Measurement first) {
  users_.fill(first);
  std::vector<Gpu> own;
  try {
    own = gpus_of_job(job_.visible.gpus, first);
  } catch (const Error&) {
    if (++idle_windows_ > kMostIdleWindows) throw;
    steps_to_skip_ = kStepsBeforeNextLook << idle_windows_;
    return;
  }
  if (!hold_) hold_ = std::make_unique<GpuHold>(Selection{own, variables_for(own[0])}, job_.hold);
  hold_->keep_only(own);
  narrow_run_to(own, first);
  hold_->begin_survey(knobs_to_survey(*hold_, first, {}));
  windows_.emplace(own, job_.sync);
  knows_gpus_ = true;
}

void LoopDriver::observe(Window window) {
  for (const auto& [knob, cause] : hold_->knobs_not_reached(window.run, Throttling::is_part_of_the_job)) {
    if (window.disturbed) break;
    window.run.status = Status::failed;
    window.run.detail = cause;
  }
  clocks_.see(window);
  tuning_.value().observe(std::move(window));
  follow_plan();
}

void LoopDriver::follow_plan() {
  const LoopController& tuning = tuning_.value();
  const bool changes = tuning.setting() != applied_;
  apply(tuning.setting());
  windows_.value().begin(tuning.plan(), changes);
  progress_ = tuning.progress();
  progress_.energy_j = windows_->drawn_j();
}

void LoopDriver::apply(const Setting& setting) {
  if (std::exchange(applied_, setting) != setting) clocks_.apply(*hold_, setting, tuning_.value().as_found());
}

void LoopDriver::pause() {
  if (paused_at_s_) return;
  paused_at_s_ = monotonic_s();
  if (tuning_ && applied_ != tuning_->as_found()) apply(tuning_->safe_setting());
}

void LoopDriver::resume() {
  if (!paused_at_s_) return;
  if (tuning_) apply(tuning_->setting());
  const double paused_s = monotonic_s() - std::exchange(paused_at_s_, std::nullopt).value();
  if (windows_) windows_->leave_out(paused_s);
}

void LoopDriver::finish() {
  if (!tuning_) return;
  tuning_->finish();
  progress_ = tuning_->progress();
  progress_.energy_j = windows_.value().drawn_j();
}

}  // namespace wattune
