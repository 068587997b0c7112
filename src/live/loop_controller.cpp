#include "live/loop_controller.hpp"

#include "base/log.hpp"
#include "rerun/run_driver.hpp"
#include "rerun/stored_best.hpp"
#include "tune/search/other_workloads.hpp"
#include "tune/slack_map.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostStoredWindows = 200;

}  // namespace

LoopController::LoopController(TuningProblem problem, double worked_s, Keeper keep)
    : goal_(problem.goal),
      controller_(std::move(problem)),
      keep_(std::move(keep)),
      as_found_(controller_.reference().value()) {
  controller_.credit(worked_s);
  follow_plan();
}

void LoopController::observe(Window window) {
  window.run.setting = setting();
  if (controller_.observe(window)) {
    const auto ran_at_its_clocks = [&](const GpuReading& gpu) { return clocks_not_reached(setting(), gpu).empty(); };
    // A row of the store has one setting for all its GPUs.
    if (window.phase != Phase::hold && to_store_.size() < kMostStoredWindows && !setting().contains(kWaitingMhz) &&
        std::ranges::all_of(window.run.gpus, ran_at_its_clocks))
      to_store_.push_back(window);
    recent_.push_back(std::move(window.run));
    if (recent_.size() > kMostStoredWindows) recent_.pop_front();
  }
  for (const Event& event : controller_.take_events()) {
    note("{}", event.text);
    if (event.kind != Event::Kind::work_changed) continue;
    to_store_.clear();
    recent_.clear();
  }
  follow_plan();
  progress_.verdict = controller_.has_result() ? std::optional(controller_.verdict()) : std::nullopt;
  if (progress_.verdict && progress_.verdict->best != stored_) store();
}

void LoopController::follow_plan() {
  plan_ = controller_.next().value();
  progress_.is_settled = controller_.is_settled();
  progress_.phase = progress_.is_settled || plan_.phase != Phase::hold ? plan_.phase : Phase::search;
  progress_.setting = setting();
  std::erase_if(progress_.setting, [&](const auto& entry) {
    return number_in(as_found_, entry.first) == number_in(setting(), entry.first);
  });
  progress_.energy_saving = controller_.ledger().energy_saving();
  progress_.slowdown = controller_.ledger().slowdown();
}

void LoopController::finish() {
  progress_.setting.clear();
  if (!controller_.has_confirmed()) return;
  progress_.verdict = controller_.verdict();
  store();
}

void LoopController::store() {
  TuningResult result{.default_setting = as_found_, .goal = goal_, .runs = {recent_.begin(), recent_.end()}};
  result.take(progress_.verdict.value());
  if (!controller_.has_result()) result.inconclusive = "the job ended during the search";
  stored_ = result.best;
  // Which GPU waits may differ in the next run, so only the common clock is kept, and its own saving is not known.
  if (result.best.erase(kWaitingMhz) > 0) result.energy_saving.reset();
  if (keep_) keep_(result, std::exchange(to_store_, {}));
}

LoopController tune_held_loop(const LoopJob& job, GpuHold& hold, KnobChoice choice, const Measurement& as_found,
                              double worked_s) {
  const Relevance relevant = other_workloads_on(as_found.device, as_found.workload);
  PriorLibrary library;
  std::optional<Setting> earlier_best;
  try {
    const Store store;
    library.add_store(store, relevant, kMostStoredKnobRunsEach);
    const auto stored = find_stored_best(store, job.key, hold.gpus());
    if (stored && !stored->best.changes.empty() && stored->best.goal.text() == job.goal.text()) {
      earlier_best = stored->best.changes;
      earlier_best->insert(choice.default_setting.begin(), choice.default_setting.end());
    }
  } catch (const Error&) {  // the search can do without, and storing its result will say why
  }
  const bool cannot_compare = job.has_unknown_ranks || hold.is_through_slurm();
  TuningProblem problem = knob_tuning(cannot_compare ? TuningProblem::Kind::watched : TuningProblem::Kind::live,
                                      std::move(choice.candidates), choice.default_setting, {job.goal},
                                      library.select(as_found.device, relevant, kMostPriorWorkloads, true));
  if (!cannot_compare) problem.earlier_best = earlier_best;
  // Each change through Slurm stalls the job and uses up one of its steps.
  problem.takes_only_safe_steps = cannot_compare;
  if (hold.is_through_slurm()) note("Slurm sets the clock, once, to the lowest that is safe without trials.");
  const auto keep = [&job, &hold](TuningResult& result, const std::vector<Window>& windows) {
    try {
      Store store;
      store.atomically([&] {
        for (const Window& window : windows) store.add(window.run, nullptr, kPhaseNames.of(window.phase));
        keep_best(store, best_to_store(job.key, job.visible.gpus, &hold, result), result);
      });
    } catch (const Error& error) {
      warn("the result was not stored: {}", error.what());
    }
  };
  return {std::move(problem), worked_s, keep};
}

}  // namespace wattune
