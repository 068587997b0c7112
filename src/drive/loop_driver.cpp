#include "drive/loop_driver.hpp"

#include "base/log.hpp"
#include "device/knob_errors.hpp"
#include "drive/knob_choice.hpp"
#include "drive/run_driver.hpp"
#include "drive/stored_best.hpp"
#include "os/host.hpp"
#include "tune/search/other_workloads.hpp"

namespace wattune {
namespace {

// A loop may begin with work on the CPU, so it gets this many looks, ever further apart.
constexpr int kMostIdleWindows = 6;
constexpr std::size_t kStepsBeforeNextLook = 10;
constexpr std::size_t kMostStoredWindows = 200;

}  // namespace

LoopDriver::LoopDriver(LoopJob job) : job_(std::move(job)), steps_to_skip_(job_.warm_up_steps) {
  refuse_if_read_only();
  job_.hold.earlier_rest = rest_clocks_of(job_.visible.required().gpus);
  // Among several GPUs, the job's own show only once it computes.
  if (job_.visible.was_named() || job_.visible.gpus.size() == 1)
    station_.hold = std::make_unique<GpuHold>(job_.visible, job_.hold);
}

bool LoopDriver::step(double work) {
  if (!(work >= 0) || std::isinf(work)) throw bad_input("a step's work is {}, which is no amount", work);
  if (steps_to_skip_ > 0) {
    --steps_to_skip_;
    return false;
  }
  if (!knows_gpus_) users_.look(job_.visible.gpus, job_.hold.running_job.value(), monotonic_s());
  if (!windows_) windows_.emplace(station_.hold ? station_.hold->gpus() : job_.visible.gpus, job_.sync);
  std::optional<Window> window = windows_->step(work);
  if (!window) return false;
  if (station_.hold && !station_.hold->is_intact()) throw device_error("the guardian has died");
  if (!window->run.ok()) throw device_error("{}", window->run.detail);
  window->run.workload = job_.key.workload();
  controller_ ? observe(std::move(*window)) : prepare(std::move(*window));
  return true;
}

// The first windows show which GPUs are the job's, and carry the load under which their locks are found.
void LoopDriver::prepare(Window window) {
  if (!knows_gpus_) return take_own_gpus(std::move(window.run));
  prepared_s_ += window.held_s;
  if (station_.hold->status().survey_needs == SurveyNeed::nothing) start_controller(window.run);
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
  if (!station_.hold) station_.hold = std::make_unique<GpuHold>(Selection{own, variables_for(own[0])}, job_.hold);
  station_.hold->keep_only(own);
  narrow_run_to(own, first);
  station_.hold->begin_survey(knobs_to_survey(*station_.hold, first, {}));
  windows_.emplace(own, job_.sync);
  knows_gpus_ = true;
}

void LoopDriver::start_controller(const Measurement& as_found) {
  KnobChoice choice = choose_knobs(*station_.hold, as_found, {}, job_.goal);
  current_ = station_.as_found = choice.default_setting;
  const Relevance relevant = other_workloads_on(as_found.device, as_found.workload);
  PriorLibrary library;
  std::optional<Setting> earlier_best;
  try {
    const Store store;
    library.add_store(store, relevant, kMostStoredKnobRunsEach);
    const auto stored = find_stored_best(store, job_.key, station_.hold->gpus());
    if (stored && !stored->best.changes.empty() && stored->best.goal.text() == job_.goal.text()) {
      earlier_best = stored->best.changes;
      earlier_best->insert(current_.begin(), current_.end());
    }
  } catch (const Error&) {  // the search can do without, and storing its result will say why
  }
  TuningProblem problem = knob_tuning(TuningProblem::Kind::live, std::move(choice.candidates), current_, {job_.goal},
                                      library.select(as_found.device, relevant, kMostPriorWorkloads, true));
  problem.earlier_best = earlier_best;
  controller_.emplace(std::move(problem));
  controller_->credit(prepared_s_);
  follow_plan();
}

void LoopDriver::observe(Window window) {
  window.run.setting = current_;
  for (const auto& [knob, cause] : station_.hold->knobs_not_reached(window.run, Throttling::is_part_of_the_job)) {
    window.run.status = Status::failed;
    window.run.detail = cause;
  }
  Controller& controller = controller_.value();
  if (controller.observe(window)) {
    const auto ran_at_its_clocks = [&](const GpuReading& gpu) { return clocks_not_reached(current_, gpu).empty(); };
    if (window.phase != Phase::hold && to_store_.size() < kMostStoredWindows &&
        std::ranges::all_of(window.run.gpus, ran_at_its_clocks))
      to_store_.push_back(window);
    recent_.push_back(std::move(window.run));
    if (recent_.size() > kMostStoredWindows) recent_.pop_front();
  }
  for (const Event& event : controller.take_events()) {
    note("{}", event.text);
    if (event.kind != Event::Kind::work_changed) continue;
    to_store_.clear();
    recent_.clear();
  }
  follow_plan();
  progress_.verdict = controller.has_result() ? std::optional(controller.verdict()) : std::nullopt;
  if (progress_.verdict && progress_.verdict->best != stored_) store_results();
}

void LoopDriver::follow_plan() {
  Controller& controller = controller_.value();
  const Plan plan = controller.next().value();
  const bool changes = plan.settings.front() != current_;
  current_ = plan.settings.front();
  if (changes) station_.hold->set(station_.changes_for(current_));
  windows_.value().begin(plan, changes);
  progress_.is_settled = controller.is_settled();
  progress_.phase = progress_.is_settled || plan.phase != Phase::hold ? plan.phase : Phase::search;
  progress_.setting = station_.changes_for(current_);
  progress_.energy_saving = controller.ledger().energy_saving();
  progress_.slowdown = controller.ledger().slowdown();
}

void LoopDriver::finish() {
  progress_.setting.clear();
  if (!controller_ || !controller_->has_confirmed()) return;
  progress_.verdict = controller_->verdict();
  store_results();
}

void LoopDriver::store_results() {
  TuningResult result{
      .default_setting = station_.as_found, .goal = job_.goal, .runs = {recent_.begin(), recent_.end()}};
  result.take(progress_.verdict.value());
  if (!controller_.value().has_result()) result.inconclusive = "the job ended during the search";
  stored_ = result.best;
  try {
    Store store;
    store.atomically([&] {
      for (const Window& window : std::exchange(to_store_, {}))
        store.add(window.run, nullptr, kPhaseNames.of(window.phase));
      keep_best(store, best_to_store(job_.key, job_.visible.gpus, station_, result), result);
    });
  } catch (const Error& error) {
    warn("the result was not stored: {}", error.what());
  }
}

}  // namespace wattune
