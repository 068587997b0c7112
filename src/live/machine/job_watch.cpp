#include "live/machine/job_watch.hpp"

#include "base/log.hpp"
#include "base/units.hpp"
#include "device/selection.hpp"
#include "os/host.hpp"
#include "rerun/knob_choice.hpp"
#include "rerun/measurement_report.hpp"

namespace wattune {

JobWatch::JobWatch(WatchPlan plan, Meter& meter, Subject subject, Around start, std::unique_ptr<GpuHold> hold_ahead)
    : plan_(std::move(plan)),
      meter_(meter),
      machine_(std::move(subject), plan_.hold, std::move(hold_ahead)),
      tally_({.id = random_token(),
              .workload = machine_.job_gpus().subject().workload,
              .machine = host_name(),
              .started_at = utc_now(),
              .owner = machine_.job_gpus().subject().owner,
              .goal = plan_.goal,
              .tariff = plan_.tariff}),
      whole_run_(meter.open(start)),
      at_start_(meter.glances()),
      start_s_(monotonic_s()),
      last_s_(start_s_),
      worked_at_s_(start_s_) {}

void JobWatch::start_from(const Best& best) {
  stored_.emplace(best, machine_.hold()->gpus().front().sensors);
  stored_uuids_ = uuids_of(machine_.hold()->gpus());
  stored_knobs_ = knob_changes(best.changes, {});
}

bool JobWatch::holds_stored_setting() const {
  return stored_ && !steering_ && machine_.hold() != nullptr && machine_.hold()->is_intact() &&
         knobs_in(machine_.hold()->status().applied) == knobs_in(stored_knobs_);
}

void JobWatch::keep_to(double max_slowdown) {
  if (max_slowdown >= plan_.goal.max_slowdown.value_or(INFINITY)) return;
  plan_.goal.max_slowdown = max_slowdown;
  tally_.set_goal(plan_.goal);
  note("The job's own limit of {} is stricter, so that holds.", percent_text(max_slowdown));
  if (!server_goal_) stop_steering();
}

void JobWatch::only_measure(const WhyUntuned& why) {
  if (is_only_measured() && only_measured_.kind != Hindrance::not_asked) return;
  const bool is_new = std::exchange(only_measured_, why).kind != why.kind;
  if (is_new)
    log_message(why.kind == Hindrance::bad_setting, fmt::format("The job is only measured, since {}.", why.text));
}

void JobWatch::lift(Hindrance kind) {
  if (only_measured_.kind == kind) only_measured_ = {};
}

void JobWatch::judge_as_server(const ServerGoal& goal) {
  server_goal_ = goal;
  plan_.goal.max_slowdown = goal.max_slowdown;
  tally_.set_goal(plan_.goal);
  stop_steering();
}

void JobWatch::stop_steering() {
  if (!steering_) return;
  spent_ = steering_->tuner().close_accounts();
  steering_.reset();
}

double JobWatch::drawn_j() const {
  double joules = 0;
  for (std::size_t i = 0; i < machine_.signals().size(); ++i) {
    const auto own = std::ranges::find(meter_.gpus(), machine_.job_gpus().gpus()[i].uuid, &Gpu::uuid);
    joules += machine_.signals()[i].drawn_j - at_start_[own - meter_.gpus().begin()].drawn_j;
  }
  return joules;
}

bool JobWatch::tick(double now_s, const std::vector<GpuUse>& uses, News news) {
  last_s_ = now_s;
  if (is_only_measured()) news.freedom = Freedom::none;
  const bool has_grown = machine_.look(now_s, uses, news.freedom != Freedom::none);
  const std::vector<GpuSignals>& gpus = machine_.signals();
  // It is a label in Prometheus, so it must not change while the job runs.
  if (const auto& processes = machine_.job_gpus().processes(); has_grown && program_.empty())
    program_ = process_name(processes.empty() ? machine_.job_gpus().subject().job.root.pid : *processes.begin());
  if (std::ranges::any_of(gpus, [](const GpuSignals& gpu) { return gpu.state.is_working(); })) worked_at_s_ = now_s;
  if (!steering_ && !news.may_become_server && machine_.job_gpus().is_certain() && !trusts_stored_setting(now_s) &&
      !machine_.has_given_up())
    start_steering(now_s, uses);
  Steering::Circumstances around{std::min(news.freedom, machine_.freedom()), machine_.is_shared(),
                                 machine_.goes_by_reached_clock(), std::move(news.page)};
  const bool has_window = steering_ && steering_->tick(now_s, gpus, std::move(news.marks), std::move(around));
  if (has_window) {
    const LiveTuner& tuner = steering_->tuner();
    std::vector<Setting> settings;
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu)
      settings.push_back(machine_.setting_for(tuner.rungs()[gpu], tuner.power_limit_w(gpu), tuner.card().ladder));
    machine_.apply(settings);
    tally_.update(tuner, plan_.counter_names);
  }
  // The energy that a GPU used before it was known to be the job's counts in the total, but must not show as a spike of
  // power.
  tally_.add(now_s - start_s_, gpus, drawn_j(), has_grown);
  return has_window;
}

std::vector<Gpu> JobWatch::gpus_to_watch_closely() const {
  return steering_ && steering_->tuner().awaits_waking() ? machine_.job_gpus().gpus() : std::vector<Gpu>{};
}

bool JobWatch::trusts_stored_setting(double now_s) {
  if (!stored_) return false;
  for (const Gpu& gpu : machine_.job_gpus().gpus()) {
    if (std::ranges::count(stored_uuids_, gpu.uuid) > 0) continue;
    warn("the job uses {}, on which it was not tuned, so it is tuned afresh as it runs", gpu.label());
    return false;
  }
  if (machine_.hold() != nullptr && stored_->see(now_s, machine_.signals())) return true;
  if (stored_->has_seen_other_work())
    warn("the job's power or memory use is not that of the job that was tuned, so it is tuned afresh as it runs");
  return false;
}

void JobWatch::start_steering(double now_s, const std::vector<GpuUse>& uses) {
  const Card card =
      machine_.card(server_goal_ || uses.front().ration ? Ladder::kLowestForServers : Ladder::kLowestForJobs);
  LiveTuner& tuner = steering_.emplace(card, plan_.goal, now_s).tuner();
  if (server_goal_) tuner.judge_as_server(*server_goal_);
  const auto first = std::ranges::find_if(uses, [&](const GpuUse& use) { return machine_.job_gpus().has(use.gpu); });
  if (spent_) {
    tuner.take_over(*spent_);
  } else {
    stored_ ? tuner.carry_over(stored_->work_s(), stored_->price()) : tuner.carry_over(first->worked_s, {});
  }
  tuner.recall(lessons_);
  if (!plan_.trace) return;
  tuner.trace_with([this](const Lane& lane, const Pick& choice) {
    std::vector<unsigned> indices;
    for (const std::size_t gpu : lane.gpus()) indices.push_back(machine_.job_gpus().gpus()[gpu].index);
    plan_.trace(trace_line(*this->tuner(), lane, choice, indices, start_s_, plan_.counter_names));
  });
}

WhyUntuned JobWatch::why_untuned() const {
  if (is_only_measured()) return only_measured_;
  if (machine_.why_untuned().kind != Hindrance::none || !steering_ || !server_goal_) return machine_.why_untuned();
  std::string why = why_at_default(steering_->tuner());
  return {why.empty() ? Hindrance::none : Hindrance::latency, std::move(why)};
}

WatchPhase JobWatch::phase() const {
  if (machine_.has_given_up() || is_only_measured() || machine_.why_untuned().kind != Hindrance::none)
    return WatchPhase::measuring;
  if (machine_.signals().empty()) return WatchPhase::waiting;
  return stored_ || tally_.has_left_default() ? WatchPhase::tuning : WatchPhase::baseline;
}

WatchView JobWatch::view(bool with_timeline) const {
  const JobGpus& job = machine_.job_gpus();
  const WhyUntuned why = why_untuned();
  // A server goes to its default now and then, which is no reason to say that its tuning has stopped.
  const bool is_passing = why.kind == Hindrance::latency && tally_.has_left_default();
  WatchView view{.record = tally_.record(is_passing ? "" : why.text, with_timeline),
                 .phase = phase(),
                 .gpus = job.gpus(),
                 .evidence = tally_.evidence(),
                 .program = program_,
                 .hindrance = why.kind,
                 .has_given_up = machine_.has_given_up()};
  if (!machine_.signals().empty()) view.core_mhz = machine_.signals().front().state.core_mhz;
  WatchRecord& record = view.record;
  record.device = device_name_of(view.gpus);
  for (const Gpu& gpu : view.gpus) record.gpus.push_back(gpu.index);
  std::ranges::sort(record.gpus);
  // What another Wattune has done to the job is not known here.
  if (why.kind == Hindrance::held_by_another && !tally_.has_left_default())
    record.saved_j = record.slowdown = record.estimated_saving = std::nullopt;
  return view;
}

void JobWatch::stop() {
  if (ended_s_) return;
  meter_.close(whole_run_);
  ended_s_ = monotonic_s();
  machine_.give_up();
}

WatchView JobWatch::finish() {
  stop();
  if (steering_) {
    steering_->tuner().finish();
    tally_.update(steering_->tuner(), plan_.counter_names);
  }
  Measurement run = meter_.take(whole_run_);
  WatchView ended = view();
  if (steering_) ended.lessons = steering_->tuner().lessons();
  if (ended.gpus.empty()) {
    // A job too short to be followed is still measured, on whichever GPUs it alone could have used.
    std::ranges::copy_if(meter_.gpus(), std::back_inserter(ended.gpus), [&](const Gpu& gpu) {
      return machine_.job_gpus().subject().trusted_uuids.contains(gpu.uuid);
    });
    const std::string hint = machine_.job_gpus().hint_at_daemon();
    if (ended.record.why_untuned.empty())
      ended.record.why_untuned = "the job did not keep a GPU busy" + (hint.empty() ? "" : ", but " + hint);
  }
  narrow_run_to(ended.gpus, run);
  ended.record.device = run.device;
  ended.record.time_s = ended_s_.value() - start_s_;
  // A sensor that was silent for too long leaves the exact figure unknown, but not what was seen of it.
  if (run.energy_j || !ended.record.energy_j || ended.gpus.empty()) ended.record.energy_j = run.energy_j;
  ended.record.energy_error_j = run.energy_error_j;
  warn_about_energy(run);
  return ended;
}

}  // namespace wattune
