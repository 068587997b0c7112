#include "rerun/parameter_tuning.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "rerun/replay_runner.hpp"
#include "rerun/run_driver.hpp"
#include "tune/parameter_choice.hpp"
#include "tune/search/parameter_searcher.hpp"

namespace wattune {
namespace {

constexpr std::size_t kParameterBudget = 50, kMostPriorDevices = 16;

Relevance other_devices_with(const std::string& device, const std::string& workload) {
  // Another problem size of the same kernel is still a good guide.
  const auto kernel_of = [](const std::string& name) { return name.substr(0, name.find(" (")); };
  return [=](const std::string& its_device, const std::string& its_workload) {
    if (!device.empty() && its_device == device && its_workload == workload) return false;
    return its_workload.empty() || workload.empty() || kernel_of(its_workload) == kernel_of(workload);
  };
}

void refuse_knobs_of_idle_gpus(const Measurement& run) {
  for (const GpuReading& gpu : run.gpus) {
    if (!run.ok() || kept_busy(run, gpu)) continue;
    throw work_failed(
        "the job did not keep {} ({:.12}) busy, and on an idle GPU the lowest clock always wins. Name the GPUs that it "
        "uses with --gpu",
        gpu.name, gpu.uuid);
  }
}

// Adds the best setting's own time and energy, from its latest runs. Throws if no setting worked.
void add_best_figures(TuningResult& result) {
  constexpr std::size_t kLatestRuns = 3;
  std::vector<Measurement> latest;
  for (auto run = result.runs.rbegin(); run != result.runs.rend() && latest.size() < kLatestRuns; ++run) {
    if (run->setting == result.best && is_usable(*run, result.goal)) latest.push_back(*run);
  }
  if (latest.empty()) throw no_setting_worked(result.runs);
  const Measurement best = group_recordings(std::move(latest)).front().rows.begin()->second;
  result.best_time_s = best.time_s;
  result.best_energy_j = best.energy_j;
}

}  // namespace

TuningProblem parameter_tuning(TuningProblem::Kind kind, Space space, const std::optional<Setting>& default_setting,
                               const TuningPlan& plan, std::vector<Recording> prior) {
  if (prior.empty() && !plan.prior.files.empty())
    warn("--prior holds no other device's results for this workload, so it is not used");
  // A space can be large, and its search is made only once.
  const auto problem = std::make_shared<ParameterProblem>(ParameterProblem{std::move(space), plan.goal, default_setting,
                                                                           plan.budget.value_or(kParameterBudget),
                                                                           plan.seed, plan.strategy, std::move(prior)});
  return {.kind = kind, .goal = plan.goal, .make_searcher = [=] {
            return make_parameter_searcher(std::move(*problem), kind != TuningProblem::Kind::replay);
          }};
}

Goal goal_for(const TuningPlan& plan, const Space& space, bool has_default, bool has_energy) {
  Goal goal = plan.goal;
  if (!has_energy && goal.objective != Objective::time) {
    if (plan.objective_is_given) throw bad_input("there is no energy to go by here; use --objective time");
    note("There is no energy to go by here, so the objective is time.");
    goal.objective = Objective::time;
  }
  const bool has_knobs = std::ranges::any_of(
      space.parameters(), [](const Parameter& axis) { return is_knob(axis.name) && axis.values.size() > 1; });
  if (goal.objective == Objective::time || !(has_default || has_knobs || plan.limit_is_given))
    goal.max_slowdown.reset();
  return goal;
}

TuningResult tune_parameters(ParameterJob job, const TuningPlan& plan, Runner& runner, Store& store) {
  const auto deadline_s = plan.max_time_s ? std::optional(monotonic_s() + *plan.max_time_s) : std::nullopt;
  const Relevance relevant = other_devices_with(job.device, job.workload);
  PriorLibrary library;
  library.add_files(plan.prior);
  if (plan.prior.store) library.add_store(store, relevant, kMostStoredSettingsEach);
  const Study study = store.open_study(job.key, job.resume);
  if (job.on_study) job.on_study(study);

  const Setting first = job.default_setting.value_or(job.space.at(0));
  const std::size_t size = job.space.size(), budget = plan.budget.value_or(kParameterBudget);
  note("Trying {} of {}, and then the best few again.",
       plan.strategy == Strategy::exhaustive ? size : std::min(budget, size), counted(size, "setting"));
  TuningProblem problem = parameter_tuning(TuningProblem::Kind::runs, std::move(job.space), job.default_setting, plan,
                                           library.select(job.device, relevant, kMostPriorDevices, false));
  problem.batch_size = runner.batch_size();
  RunDriver driver(std::move(problem), {.deadline_s = deadline_s});
  store.for_each_in(
      study, [&](const std::string& role, const Measurement& run) { driver.recall(kPhaseNames.parse(role), run); });
  const auto keep = [&](Phase phase, const Measurement& run) { store.add(run, &study, kPhaseNames.of(phase)); };
  if (job.warm_up) {
    const Measurement cold = runner.run({without_knobs(first)});
    keep(Phase::warm_up, cold);
    throw_if_interrupted();
    if (first != without_knobs(first)) refuse_knobs_of_idle_gpus(cold);
    driver.recall(Phase::warm_up, cold);
  }
  TuningResult result = driver.finish(runner, keep);
  add_best_figures(result);
  return result;
}

TuningResult replay_parameters(const Recording& recording, TuningPlan plan, const PriorLibrary& library) {
  Space space = Space::listing(recording.settings());
  const bool has_energy =
      std::ranges::any_of(recording.rows, [](const auto& row) { return row.second.energy_j.has_value(); });
  plan.goal = goal_for(plan, space, recording.default_setting.has_value(), has_energy);
  std::vector<Recording> prior = library.select(
      recording.device, other_devices_with(recording.device, recording.workload), kMostPriorDevices, false);
  // Without names, only their times can tell that rows are the very ones being tuned.
  std::erase_if(prior, [&](const Recording& other) {
    return std::ranges::all_of(other.rows, [&](const auto& row) {
      return recording.rows.contains(row.first) && recording.rows.at(row.first).time_s == row.second.time_s;
    });
  });
  TuningResult result = replay_on(recording, parameter_tuning(TuningProblem::Kind::replay, std::move(space),
                                                              recording.default_setting, plan, std::move(prior)));
  add_best_figures(result);
  result.share_of_optimum =
      plan.goal.cost(*ranked_rows(recording, plan.goal).front()) / plan.goal.cost(recording.rows.at(result.best));
  return result;
}

}  // namespace wattune
