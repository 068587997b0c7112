#include "live/ranks/held_rank_gpus.hpp"

#include <unistd.h>

#include "device/knob_errors.hpp"
#include "device/selection.hpp"
#include "live/step_windows.hpp"
#include "os/host.hpp"

namespace wattune {

HeldRankGpus::HeldRankGpus(LoopJob job) : job_(std::move(job)) {
  refuse_if_read_only();
  job_.hold.earlier_rest = rest_clocks_of(job_.visible.required().gpus);
  job_.hold.running_job = job_around(getpid());
}

bool HeldRankGpus::should_try_to_hold() const {
  if (local_rank_of(getpid()).value_or(0) == 0) return true;
  // A scheduler may hide each rank's GPUs from the others, and then each has to hold its own.
  const Job own{"", identify_process(getpid()).value_or(ProcessId{})};
  std::size_t own_processes = 0;
  for (const Gpu& gpu : job_.visible.gpus) {
    for (const GpuProcess& process : gpu.device->processes().value_or(std::vector<GpuProcess>{})) {
      if (!belongs_to(process.pid, own)) return false;
      ++own_processes;
    }
  }
  return own_processes > 0;
}

bool HeldRankGpus::is_holder() {
  if (!is_holder_) {
    is_holder_ = should_try_to_hold();
    if (*is_holder_) meter_.emplace(job_.visible.gpus);
  }
  return *is_holder_;
}

RankGpus::Traits HeldRankGpus::traits() {
  traits_.shortest_span_s = shortest_window_s(meter_.value());
  return traits_;
}

void HeldRankGpus::open_span() {
  job_.sync();
  span_ = meter_.value().open(Around::more_work);
}

void HeldRankGpus::close_span() {
  job_.sync();
  meter_.value().close(span_);
}

std::optional<Measurement> HeldRankGpus::take_span() {
  if (!meter_.value().has_settled(span_)) return std::nullopt;
  Measurement run = meter_->take(span_);
  if (!run.ok()) throw device_error("{}", run.detail);
  run.workload = job_.key.workload();
  if (!hold_) return run;
  if (!hold_->is_intact()) throw device_error("the guardian has died");
  if (!hold_->knobs_not_reached(run, Throttling::is_part_of_the_job).empty()) run.status = Status::failed;
  return run;
}

double HeldRankGpus::drawn_j() const { return hold_ ? meter_.value().drawn_j() : 0; }

void HeldRankGpus::prepare(Measurement& as_found) {
  if (!hold_) return take_own_gpus(as_found);
  const HoldStatus status = hold_->status();
  if (status.survey_needs != SurveyNeed::nothing) return;
  const bool sets_clocks = status.knobs.at(kCoreMhz) == Availability::usual;
  const Knobs knobs = common_knobs(hold_->gpus());
  traits_.lead_in_s = meter_.value().memory_s() + knobs.clock_delay_s;
  traits_.kind = fmt::format(
      "{} {} {}", model_of(hold_->gpus()), hold_->is_through_slurm(),
      sets_clocks ? number_in(status.ceiling, kCoreMhz).value_or(0) : -knobs.power_limit.value_or(PowerLimit{}).set_w);
}

void HeldRankGpus::take_own_gpus(Measurement& first) {
  GpuUsers users;
  users.look(job_.visible.gpus, job_.hold.running_job.value(), monotonic_s());
  users.fill(first);
  std::vector<Gpu> own;
  try {
    own = gpus_of_job(job_.visible.gpus, first);
  } catch (const Error&) {
    return;
  }
  try {
    hold_ = std::make_unique<GpuHold>(Selection{own, variables_for(own[0])}, job_.hold);
  } catch (const GpuHeld&) {
    // Where ranks are not told their places on a machine, whichever comes first holds the GPUs.
    if (local_rank_of(getpid())) throw;
    is_holder_ = false;
    return meter_.reset();
  }
  narrow_run_to(own, first);
  knobs_to_survey(*hold_, first, {});
  hold_->begin_survey(clocks_to_tune(*hold_));
  meter_.emplace(own);
}

void HeldRankGpus::apply(const GpuClocks& clocks, const Setting& setting, const Setting& as_found) {
  if (hold_) clocks.apply(*hold_, setting, as_found);
}

LoopController HeldRankGpus::begin_tuning(const Measurement& as_found, double worked_s) {
  return tune_held_loop(job_, *hold_, choose_knobs(*hold_, as_found, clocks_to_tune(*hold_), job_.goal), as_found,
                        worked_s);
}

}  // namespace wattune
