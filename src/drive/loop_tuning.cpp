#include "drive/loop_tuning.hpp"

#include "base/log.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "device/knob_errors.hpp"
#include "api/in_process.hpp"
#include "os/host.hpp"
#include "tune/search/other_workloads.hpp"
#include "store/store.hpp"
#include "profile/calibrating.hpp"
#include "drive/knob_choice.hpp"
#include "tune/prior/prior.hpp"
#include "drive/stored_best.hpp"

namespace wattune {
namespace {

constexpr int kMostRestartsInARow = 6;
constexpr std::size_t kStepsBeforeRestart = 10;

std::vector<Recording> stored_prior(const Measurement& first) {
  const Relevance relevant = other_workloads_on(first.device, first.workload);
  PriorLibrary library;
  try {
    library.add_store(Store(), relevant, kMostStoredKnobRunsEach);
  } catch (const Error&) {  // the search can do without, and storing its result will say why
  }
  return library.select(first.device, relevant, kMostPriorWorkloads, true);
}

}  // namespace

LoopTuning::LoopTuning(TunerPlan plan, Goal goal, JobKey job, std::optional<Verdict>& verdict)
    : plan_(std::move(plan)),
      goal_(goal),
      job_(std::move(job)),
      verdict_(verdict),
      visible_(open_gpus(plan_.target.gpu).required()),
      hold_options_(hold_options_for(plan_.permission)),
      steps_to_skip_(plan_.warmup_steps) {
  refuse_if_read_only();
  hold_options_.earlier_rest = rest_clocks_of(visible_.gpus);
  // Among several GPUs, the job's own show only once it computes.
  if (visible_.was_named() || visible_.gpus.size() == 1)
    station_.hold = std::make_unique<GpuHold>(visible_, hold_options_);
}

void LoopTuning::step() {
  if (pace_ && !pace_->add_step(monotonic_s())) return;
  if (station_.hold && !station_.hold->is_intact()) throw device_error("the guardian has died");
  if (pace_) return watch_block();
  if (steps_to_skip_ > 0) {
    --steps_to_skip_;
    return;
  }
  if (!knows_gpus_) users_.look(visible_.gpus, hold_options_.running_job.value(), monotonic_s());
  if (!windows_) windows_.emplace(station_.hold ? station_.hold->gpus() : visible_.gpus, plan_.target.sync);
  auto run = windows_->step();
  if (!run) return;
  if (!run->ok()) throw device_error("{}", run->detail);
  try {
    take(std::move(*run));
  } catch (const Error& error) {
    // The work changed under the search, or the GPU is not yet busy. Both tend to pass.
    if (error.fault() != Fault::work_failed || ++restarts_in_a_row_ > kMostRestartsInARow) throw;
    start_again();
    steps_to_skip_ = kStepsBeforeRestart << restarts_in_a_row_;
  }
}

void LoopTuning::watch_block() {
  power_.add_block(windows_.value().take_mean_power_w());
  const bool pace_changed = pace_.value().has_changed();
  if (!pace_changed && !power_.has_changed()) return;
  note("wattune: the steps have changed their {} for good, so the loop is tuned again.",
       pace_changed ? "length" : "power");
  start_again();
}

void LoopTuning::take(Measurement run) {
  run.workload = job_.workload();
  run.setting = current_;
  if (!knows_gpus_) return take_own_gpus(std::move(run));
  if (!search_ && station_.hold->status().survey_needs != SurveyNeed::nothing) return;
  if (!search_) begin_search(run);
  for (const auto& [knob, cause] : station_.hold->knobs_not_reached(run)) {
    run.status = Status::failed;
    run.detail = cause;
  }
  const Phase phase = runs_.emplace_back(search_.value().phase(), run).first;
  // The first window was shorter or longer than the rest if slow steps were still being found, so it is no yardstick.
  if (phase == Phase::warm_up) run.gpus.clear();
  search_->tell(run);
  const auto next = search_->ask();
  if (!next) return settle();
  if (*next == current_) return;
  station_.hold->set(station_.changes_for(current_ = *next));
  windows_.value().lead_in();
}

void LoopTuning::take_own_gpus(Measurement first) {
  users_.fill(first);
  const std::vector<Gpu> own = gpus_of_job(visible_.gpus, first);
  if (!station_.hold) station_.hold = std::make_unique<GpuHold>(Selection{own}, hold_options_);
  station_.hold->keep_only(own);
  narrow_run_to(own, first);
  station_.hold->begin_survey(knobs_to_survey(*station_.hold, first, {}));
  windows_.emplace(own, plan_.target.sync);
  knows_gpus_ = true;
}

void LoopTuning::begin_search(Measurement& first) {
  KnobChoice choice = choose_knobs(*station_.hold, first, {}, goal_);
  first.setting = current_ = station_.as_found = choice.default_setting;
  KnobProblem problem{std::move(choice.candidates), current_, goal_};
  problem.prior = stored_prior(first);
  search_.emplace(std::move(problem));
}

void LoopTuning::settle() {
  const Verdict verdict = search_.value().verdict();
  station_.hold->set(station_.changes_for(verdict.best));
  verdict_ = verdict;
  std::vector<double> steps_s;
  for (const auto& [phase, run] : runs_) {
    if (run.setting == verdict.best) steps_s.push_back(run.time_s.value());
  }
  if (verdict.best == station_.as_found) {
    note("wattune: no setting is clearly better than the default, which stays.");
  } else {
    note("wattune: holding {}, which saves {} at a slowdown of {}.", to_text(verdict.best),
         percent_text(verdict.energy_saving.value), percent_text(verdict.slowdown.value));
  }
  store_results();
  pace_.emplace(median(steps_s), windows_.value().shortest_window_s(), monotonic_s());
  windows_->take_mean_power_w();  // that of the search
  power_ = {};
  restarts_in_a_row_ = 0;
}

void LoopTuning::start_again() {
  if (station_.hold) station_.hold->set({});
  windows_.reset();
  search_.reset();
  pace_.reset();
  verdict_.reset();
  runs_.clear();
}

void LoopTuning::store_results() const {
  const Verdict& verdict = verdict_.value();
  try {
    Store store;
    store.atomically([&] {
      for (const auto& [phase, run] : runs_) store.add(run, nullptr, kPhaseNames.of(phase));
      store.save_best(best_to_store(job_, visible_.gpus, station_, goal_, verdict.best, verdict.energy_saving.value,
                                    verdict.slowdown.value));
    });
  } catch (const Error& error) {
    warn("wattune did not store the result: {}", error.what());
  }
}

}  // namespace wattune
