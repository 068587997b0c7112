#include "auto/job_watch.hpp"

#include "base/log.hpp"
#include "device/knob_errors.hpp"
#include "device/selection.hpp"
#include "os/host.hpp"
#include "rerun/knob_choice.hpp"
#include "rerun/measurement_report.hpp"

namespace wattune {
namespace {

// A job's ranks take up their GPUs at about the same time.
constexpr double kWaitForMoreGpusS = 0.3;
constexpr double kRetryBusyS = 10;
// After a gap this long we were stopped, and nothing is known of what the job did.
constexpr double kLongestGapS = 3;

}  // namespace

JobWatch::JobWatch(const WatchOptions& options, Meter& meter, Subject subject, Around start)
    : options_(options),
      meter_(meter),
      job_gpus_(std::move(subject)),
      printed_(options.pattern),
      tally_({.id = random_token(),
              .workload = job_gpus_.subject().workload,
              .machine = host_name(),
              .started_at = utc_now(),
              .goal = options.goal,
              .tariff = options.tariff}),
      whole_run_(meter.open(start)),
      at_start_(meter.glances()),
      start_s_(monotonic_s()),
      last_s_(start_s_),
      worked_at_s_(start_s_) {}

Glance JobWatch::glance_at(double now_s, const std::vector<GpuUse>& uses,
                           std::optional<double>& memory_utilization) const {
  Glance glance{now_s};
  const auto count = static_cast<double>(job_gpus_.gpus().size());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (!job_gpus_.has(uses[i].gpu)) continue;
    const GpuState& state = uses[i].glance.state;
    glance.is_working = glance.is_working || state.is_working();
    glance.drawn_j += uses[i].glance.drawn_j - at_start_[i].drawn_j;
    if (state.core_mhz) glance.core_mhz = glance.core_mhz.value_or(0) + *state.core_mhz / count;
    if (state.memory_utilization)
      memory_utilization = memory_utilization.value_or(0) + *state.memory_utilization / count;
  }
  return glance;
}

void JobWatch::tick(double now_s, const std::vector<GpuUse>& uses) {
  const double passed_s = now_s - std::exchange(last_s_, now_s);
  for (std::size_t i = 0; i < logs_.size(); ++i) {
    if (const auto news = logs_[i].read(); !news.bytes.empty())
      printed_.add(3 + static_cast<int>(i), news.bytes, news.t_s);
  }
  const bool has_grown = job_gpus_.look(uses);
  if (has_grown || passed_s > kLongestGapS) {
    stop_tuning();
    next_try_s_ = now_s + kWaitForMoreGpusS;
  }
  std::optional<double> memory_utilization;
  Glance glance = glance_at(now_s, uses, memory_utilization);
  if (glance.is_working) worked_at_s_ = now_s;
  try {
    tune(glance, std::min(passed_s, kLongestGapS));
  } catch (const GpuBusy& busy) {
    pause(busy.what());
    next_try_s_ = now_s + kRetryBusyS;
  } catch (const std::exception& error) {
    give_up(error.what());
  }
  glance.t_s -= start_s_;
  // The energy that a GPU used before it was known to be the job's counts in the total, but must not show as a spike of
  // power.
  has_grown ? tally_.catch_up(glance) : tally_.add(glance, memory_utilization);
}

void JobWatch::tune(const Glance& glance, double passed_s) {
  if (hold_ahead_) hold_ahead_->check_in();
  if (has_given_up_ || job_gpus_.gpus().empty()) return;
  if (const std::string rival = options_.hold.force ? "" : job_gpus_.rival(); !rival.empty()) return pause(rival);
  if (!tuning_) {
    printed_.follow(glance.is_working ? passed_s : 0);
    untuned_work_s_ += glance.is_working ? passed_s : 0;
    if (glance.t_s >= next_try_s_) start_tuning();
    return;
  }
  tuning_->tick(glance, passed_s);
  const auto status = tuning_->status();
  phase_ = status ? status->phase : WatchPhase::baseline;
  if (status) tally_.update(*status);
}

void JobWatch::start_tuning() {
  const std::vector<Gpu>& gpus = job_gpus_.gpus();
  std::unique_ptr<GpuHold> hold = std::move(hold_ahead_);
  const auto is_held = [&](const Gpu& gpu) { return std::ranges::count(hold->gpus(), gpu.uuid, &Gpu::uuid) > 0; };
  if (hold && hold->is_intact() && std::ranges::all_of(gpus, is_held)) {
    hold->keep_only(gpus);
  } else {
    hold.reset();
    HoldOptions options = options_.hold;
    options.running_job = job_gpus_.subject().job;
    options.force = options.force || job_gpus_.subject().owns_all;
    hold = std::make_unique<GpuHold>(Selection{gpus, variables_for(gpus.front())}, options);
  }
  tuning_.emplace(
      options_, meter_,
      TuningStretch::Start{std::move(hold), &printed_, job_gpus_.spans_machines(), std::exchange(untuned_work_s_, 0)});
  if (!std::exchange(why_untuned_, "").empty()) note("The GPU is free again, so tuning goes on.");
  // Taking a hold may have waited for a password.
  last_s_ = monotonic_s();
}

void JobWatch::stop_tuning() {
  tuning_.reset();
  tally_.end_stretch();
  if (phase_ != WatchPhase::waiting) phase_ = WatchPhase::measuring;
}

void JobWatch::pause(const std::string& why) {
  hold_ahead_.reset();
  stop_tuning();
  phase_ = WatchPhase::measuring;
  if (why_untuned_.empty()) warn("{}. The GPU stays at its default while that lasts.", why);
  if (why_untuned_.empty()) why_untuned_ = why;
}

void JobWatch::give_up(const std::string& why) {
  if (std::exchange(has_given_up_, true)) return;
  hold_ahead_.reset();
  stop_tuning();
  phase_ = WatchPhase::measuring;
  if (why.empty()) return;
  why_untuned_ = why;
  warn("{}\nThe job runs untouched, and is only measured.", why);
}

WatchView JobWatch::view() const {
  WatchView view{tally_.record(why_untuned_), phase_, job_gpus_.gpus(), process_name(job_gpus_.subject().job.root.pid),
                 has_given_up_};
  view.record.device = device_name_of(view.gpus);
  return view;
}

WatchView JobWatch::finish() {
  meter_.close(whole_run_);
  const double time_s = monotonic_s() - start_s_;
  hold_ahead_.reset();
  stop_tuning();
  Measurement run = meter_.take(whole_run_);
  WatchView ended = view();
  if (ended.gpus.empty()) {
    // A job too short to be followed is still measured, on whichever GPUs it alone could have used.
    std::ranges::copy_if(meter_.gpus(), std::back_inserter(ended.gpus),
                         [&](const Gpu& gpu) { return job_gpus_.subject().trusted_uuids.contains(gpu.uuid); });
    if (why_untuned_.empty()) ended.record.why_untuned = "the job did not keep a GPU busy";
  }
  narrow_run_to(ended.gpus, run);
  warn_about_energy(run);
  ended.record.device = run.device;
  ended.record.time_s = time_s;
  ended.record.energy_j = run.energy_j;
  ended.record.energy_error_j = run.energy_error_j;
  return ended;
}

}  // namespace wattune
