#include "drive/parameter_tuning.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/units.hpp"
#include "os/host.hpp"
#include "os/interrupt.hpp"
#include "bench/bench_summary.hpp"
#include "tune/parameter_choice.hpp"
#include "drive/tuning_loop.hpp"

namespace wattune {
namespace {

constexpr std::size_t kParameterBudget = 50, kMostPriorDevices = 16;
constexpr std::size_t kFinalists = 3, kFinalRounds = 3;

Relevance other_devices_with(const std::string& device, const std::string& workload) {
  // Another problem size of the same kernel is still a good guide.
  const auto kernel_of = [](const std::string& name) { return name.substr(0, name.find(" (")); };
  return [=](const std::string& its_device, const std::string& its_workload) {
    if (!device.empty() && its_device == device && its_workload == workload) return false;
    return its_workload.empty() || workload.empty() || kernel_of(its_workload) == kernel_of(workload);
  };
}

ParameterProblem problem_of(Space space, const std::optional<Setting>& default_setting, const Goal& goal,
                            const TuningPlan& plan, std::vector<Recording> prior) {
  if (prior.empty() && !plan.prior.files.empty())
    warn("--prior holds no other device's results for this workload, so it is not used");
  return {std::move(space), goal,          default_setting, plan.budget.value_or(kParameterBudget),
          plan.seed,        plan.strategy, std::move(prior)};
}

Recording recording_of_runs(const std::vector<Measurement>& runs, const std::optional<Setting>& default_setting) {
  Recording recording = runs.empty() ? Recording{} : group_recordings(runs).front();
  recording.default_setting = default_setting;
  return recording;
}

void refuse_knobs_of_idle_gpus(const Measurement& run) {
  const bool has_knobs = std::ranges::any_of(run.setting, [](const auto& entry) { return is_knob(entry.first); });
  for (const GpuReading& gpu : run.gpus) {
    if (!has_knobs || !run.ok() || kept_busy(run, gpu)) continue;
    throw work_failed(
        "the job did not keep {} ({:.12}) busy, and on an idle GPU the lowest clock always wins. Name the GPUs that it "
        "uses with --gpu",
        gpu.name, gpu.uuid);
  }
}

class ParameterTuning {
 public:
  ParameterTuning(const ParameterJob& job, const TuningPlan& plan, Runner& runner, Store& store)
      : runner_(runner),
        store_(store),
        result_{job.device, job.workload, Origin::measured, job.default_setting},
        deadline_s_(monotonic_s() + plan.max_time_s.value_or(INFINITY)) {
    result_.goal = plan.goal;
    study_ = store.open_study(job.key, job.resume);
    if (job.on_study) job.on_study(study_);
    store.for_each_in(study_,
                      [&](const std::string& role, const Measurement& run) { remember(kPhaseNames.parse(role), run); });
  }

  void search(Search& search, bool warm_up) {
    for (const Measurement& run : searched_) search.tell(run);
    while (in_time()) {
      std::vector<Trial> batch;
      while (batch.size() < runner_.batch_size()) {
        const auto setting = search.ask();
        if (!setting) break;
        batch.push_back({*setting});
      }
      if (batch.empty()) return;
      if (std::exchange(warm_up, false)) take(Phase::warm_up, {batch.front()});
      const std::size_t told = searched_.size();
      take(Phase::search, batch);
      for (std::size_t i = told; i < searched_.size(); ++i) search.tell(searched_[i]);
    }
  }

  // The search's winner is partly the luckiest, so the answer comes from fresh runs alone.
  TuningResult confirm() {
    const Recording searched = recording_of_runs(searched_, result_.default_setting);
    conclude(result_, searched, result_.goal);
    std::vector<Trial> finalists;
    for (const Measurement* row : ranked_rows(searched, result_.goal)) {
      if (finalists.size() < kFinalists || row->setting == result_.default_setting) finalists.push_back({row->setting});
    }
    const auto is_due = [&](const Trial& trial) { return runs_at(trial.setting).size() < kFinalRounds; };
    if (finalists.size() > 1 && std::ranges::any_of(finalists, is_due)) {
      if (!in_time()) return result_;
      std::vector<Trial> rounds;
      for (std::size_t round = 0; round < kFinalRounds; ++round) {
        rounds.insert(rounds.end(), finalists.begin(), finalists.end());
        std::ranges::reverse(finalists);
      }
      take(Phase::confirm, rounds);
    }
    if (finalists.size() > 1) decide(finalists);
    return result_;
  }

 private:
  bool in_time() { return result_.finished = result_.finished && monotonic_s() < deadline_s_; }

  void take(Phase phase, const std::vector<Trial>& trials) {
    runner_.run_batch(trials, phase == Phase::confirm, [&](const Measurement& run) {
      store_.add(run, &study_, kPhaseNames.of(phase));
      remember(phase, run);
      show_run(result_.total_runs, phase, run);
      throw_if_interrupted();
      if (phase == Phase::warm_up) refuse_knobs_of_idle_gpus(run);
      if (run.status == Status::device_lost) throw device_error("{}", run.detail);
      if (run.status == Status::interrupted) throw work_failed("{}; --resume continues the tuning", run.detail);
    });
  }

  void remember(Phase phase, const Measurement& run) {
    ++result_.total_runs;
    if (phase == Phase::warm_up || !is_a_result(run)) return;
    result_.runs.push_back(phase == Phase::search ? as_on_the_first_board(run) : run);
    (phase == Phase::search ? searched_ : confirmed_).push_back(result_.runs.back());
  }

  Measurement as_on_the_first_board(Measurement run) {
    for (const auto& [name, figure] : {std::pair{kAnchorTime, &run.time_s}, {kAnchorEnergy, &run.energy_j}}) {
      if (*figure && run.counters.contains(name))
        **figure *= first_anchor_.emplace(name, run.counters[name]).first->second / run.counters[name];
    }
    return run;
  }

  // The latest, which were taken together even if an earlier attempt was cut off.
  std::vector<Measurement> runs_at(const Setting& setting) const {
    std::vector<Measurement> runs;
    std::ranges::copy_if(confirmed_, std::back_inserter(runs),
                         [&](const Measurement& run) { return run.setting == setting; });
    if (runs.size() > kFinalRounds) runs.erase(runs.begin(), runs.end() - kFinalRounds);
    return runs;
  }

  void decide(const std::vector<Trial>& finalists) {
    std::vector<Measurement> sound;
    for (const Trial& finalist : finalists) {
      const std::vector<Measurement> runs = runs_at(finalist.setting);
      if (std::ranges::all_of(runs, &Measurement::ok)) sound.insert(sound.end(), runs.begin(), runs.end());
    }
    conclude(result_, recording_of_runs(sound, result_.default_setting), result_.goal);
    if (!result_.slowdown || result_.best == result_.default_setting) return;
    const BenchResult best = summarise_runs(runs_at(result_.best)),
                      usual = summarise_runs(runs_at(result_.default_setting.value()));
    result_.confirming_pairs = best.runs;
    result_.slowdown_error = ratio_of(best.time_s, usual.time_s).value_or(Ratio{}).error;
    result_.energy_saving_error = ratio_of(best.gpu_energy_j, usual.gpu_energy_j).value_or(Ratio{}).error;
  }

  Runner& runner_;
  Store& store_;
  Study study_;
  TuningResult result_;
  double deadline_s_;
  std::vector<Measurement> searched_, confirmed_;
  Counters first_anchor_;
};

}  // namespace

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
  const Relevance relevant = other_devices_with(job.device, job.workload);
  PriorLibrary library;
  library.add_files(plan.prior.files);
  if (plan.prior.store) library.add_store(store, relevant, kMostStoredSettingsEach);
  ParameterTuning tuning(job, plan, runner, store);
  ParameterProblem problem = problem_of(std::move(job.space), job.default_setting, plan.goal, plan,
                                        library.select(job.device, relevant, kMostPriorDevices, false));
  const std::size_t trials =
      plan.strategy == Strategy::exhaustive ? problem.space.size() : std::min(problem.budget, problem.space.size());
  note("Trying {} of {}, and then the best few {} times each.", trials, counted(problem.space.size(), "setting"),
       kFinalRounds);
  tuning.search(*make_parameter_search(std::move(problem)), job.warm_up);
  return tuning.confirm();
}

TuningResult replay_parameters(const Recording& recording, const TuningPlan& plan, const PriorLibrary& library) {
  Space space = Space::listing(recording.settings());
  const bool has_energy =
      std::ranges::any_of(recording.rows, [](const auto& row) { return row.second.energy_j.has_value(); });
  TuningResult result{recording.device, recording.workload, Origin::recorded, recording.default_setting};
  const Goal goal = result.goal = goal_for(plan, space, recording.default_setting.has_value(), has_energy);
  std::vector<Recording> prior = library.select(
      recording.device, other_devices_with(recording.device, recording.workload), kMostPriorDevices, false);
  // Without names, only their times can tell that rows are the very ones being tuned.
  std::erase_if(prior, [&](const Recording& other) {
    return std::ranges::all_of(other.rows, [&](const auto& row) {
      return recording.rows.contains(row.first) && recording.rows.at(row.first).time_s == row.second.time_s;
    });
  });
  const auto search =
      make_parameter_search(problem_of(std::move(space), recording.default_setting, goal, plan, std::move(prior)));
  while (const auto setting = search->ask()) search->tell(result.runs.emplace_back(recording.rows.at(*setting)));
  result.total_runs = result.runs.size();
  conclude(result, recording_of_runs(result.runs, recording.default_setting), goal);
  result.share_of_optimum =
      goal.cost(*ranked_rows(recording, goal).front()) / goal.cost(recording.rows.at(result.best));
  return result;
}

}  // namespace wattune
