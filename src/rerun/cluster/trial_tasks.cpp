#include "rerun/cluster/trial_tasks.hpp"

#include "kernel/kernel_study.hpp"
#include "os/host.hpp"
#include "rerun/parameter_tuning.hpp"

namespace wattune {
namespace {

constexpr std::size_t kUsualSearchTasks = 4, kTrialsInTask = 3;

class BatchRunner : public Runner {
 public:
  BatchRunner(Dispatcher& dispatcher, Setting anchor, std::string workload)
      : dispatcher_(dispatcher), anchor_(std::move(anchor)), workload_(std::move(workload)) {}

  std::size_t batch_size() const override { return dispatcher_.most_tasks(kUsualSearchTasks) * kTrialsInTask; }

  Measurement run(const Trial& trial) override {
    Measurement result;
    run_batch({trial}, false, [&](Measurement run) { result = std::move(run); });
    return result;
  }

  void run_batch(const std::vector<Trial>& trials, bool on_one_board, const MeasurementSink& sink) override {
    const std::size_t tasks = on_one_board ? 1 : std::min(trials.size(), dispatcher_.most_tasks(kUsualSearchTasks));
    const auto input_of = [&](std::size_t task) {
      Json input{{"role", kPhaseNames.of(trials.front().phase)}, {"together", on_one_board}, {"anchor", anchor_}};
      for (std::size_t i = task; i < trials.size(); i += tasks) input["trials"].push_back(trials[i].setting);
      return input;
    };
    // The sink throws at a run that was interrupted, which must wait until the others are in.
    std::optional<Measurement> interrupted;
    const auto lost = dispatcher_.run(tasks, input_of, [&](const Json& line) {
      const auto run = line.at("run").get<Measurement>();
      is_a_result(run) ? sink(run) : void(interrupted = run);
    });
    if (!lost.empty() && lost[0].cause.fault() != Fault::work_failed) throw Error(lost[0].cause);
    if (!lost.empty() && !interrupted) {
      interrupted = {.workload = workload_,
                     .setting = lost[0].input.at("trials").back().get<Setting>(),
                     .status = Status::interrupted,
                     .detail = lost[0].cause.what(),
                     .taken_at = utc_now()};
    }
    if (interrupted) sink(*interrupted);
  }

 private:
  Dispatcher& dispatcher_;
  Setting anchor_;
  std::string workload_;
};

}  // namespace

TuningResult tune_space_on_slurm(const LiveJob& job, const SpaceJob& space, const Json& kernel_tables, TuningPlan plan,
                                 const ClusterOptions& options) {
  ParameterJob tuning = parameter_job(job, space, kernel_tables, "slurm");
  plan.goal = goal_for(plan, tuning.space, tuning.default_setting.has_value(), options.asks_for_gpu());
  Dispatcher dispatcher(options, tuning.key);
  BatchRunner runner(dispatcher, tuning.default_setting.value_or(tuning.space.at(0)), tuning.workload);
  Store store;
  tuning.on_study = [&](const Study& study) {
    dispatcher.attach(store, study,
                      [&](const Json& line) { store.add_unless_there(line.at("run"), study, line.at("role")); });
  };
  TuningResult result = tune_parameters(std::move(tuning), plan, runner, store);
  result.device = result.runs.back().device;
  if (kernel_tables.is_null()) keep_best_parameters(store, job, result);
  return result;
}

int do_trial_task(const Task& task, LiveJob job, const SpaceJob& space, const Json& kernel_tables) {
  return task.carry_out(space_key(job, space, kernel_tables, "slurm"), [&] {
    job.selection = task_gpus(task);
    job.hold = task_hold_options(task, job.hold);
    const auto anchor = task.input().at("anchor").get<Setting>();
    LocalTrials trials(job, kernel_tables, anchor);
    if (kernel_tables.is_null()) trials.runner().run({anchor});  // a cold run is no yardstick
    const std::string role = task.input().at("role");
    const bool is_search = !task.input().value("together", role != kPhaseNames.of(Phase::search));
    const Measurement yardstick = is_search ? trials.runner().run({anchor}) : Measurement{.status = Status::failed};

    const auto settings = task.input().at("trials").get<std::vector<Setting>>();
    // After a requeue a search goes on, but the finalists must all meet on this board.
    const auto was_done = [](const Json& line) {
      return line.contains("run") && is_a_result(line["run"].get<Measurement>());
    };
    for (std::size_t i = is_search ? std::ranges::count_if(task.earlier_lines(), was_done) : 0; i < settings.size();
         ++i) {
      Measurement run = is_search && settings[i] == anchor ? yardstick : trials.runner().run({settings[i]});
      if (yardstick.ok()) run.counters[kAnchorTime] = yardstick.time_s.value();
      if (yardstick.ok() && yardstick.energy_j) run.counters[kAnchorEnergy] = *yardstick.energy_j;
      task.write_run(role, run);
      if (!is_a_result(run)) throw work_failed("{}", run.detail);
    }
    trials.release();
  });
}

}  // namespace wattune
