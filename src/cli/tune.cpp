#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "cli/tune_options.hpp"
#include "rerun/cluster/knob_task.hpp"
#include "rerun/cluster/trial_tasks.hpp"
#include "rerun/replay.hpp"
#include "rerun/run_driver.hpp"
#include "tune/tuning_report.hpp"

namespace wattune {
namespace {

void replay(TuneOptions& options, bool json) {
  auto recordings = recordings_to_replay(options.replay, options.columns, options.workload,
                                         options.space.default_setting, options.plan.goal);
  const std::vector<TuningResult> results = replay_tunings(recordings, options.plan);
  options.report.write([&] { return replay_page(results, recordings); });
  const auto summaries = summarise_replay(std::move(recordings), results, options.plan.goal);
  if (!json) return print(replay_text(results, summaries));
  Json result = tuning_json(results);
  result["summary"] = replay_summary_json(summaries);
  print_json(result);
}

void simulate(TuneOptions& options, bool json) {
  const TuningResult result = simulate_tuning(options.simulate, options.plan);
  options.report.write([&] { return tuning_page(result); });
  json ? print_json(tuning_json({result})) : print("\n" + tuning_text(result));
}

TuningResult tune_here_or_on_slurm(TuneOptions& options) {
  const bool knobs_alone = options.space.parameters.empty();
  if (options.cluster.slurm) {
    return knobs_alone
               ? tune_knobs_on_slurm(options.job, options.plan, options.cluster)
               : tune_space_on_slurm(options.job, options.space, options.kernel_tables, options.plan, options.cluster);
  }
  options.job.selection = open_gpus(options.gpu);
  if (!knobs_alone) return tune_space_live(options.job, options.space, options.kernel_tables, options.plan);
  Store store;
  return tune_live(options.job, options.plan, store);
}

void tune(TuneOptions& options, bool json) {
  LiveJob& job = options.job;
  if (json) job.run.output = RunOptions::Output::on_stderr;
  if (options.quiet) job.run.output = RunOptions::Output::hidden;
  const TuningResult result = tune_here_or_on_slurm(options);
  const std::string apply = job.key.command.empty() ? "" : command_line_for("run", job.key, options.gpu, job.hold);
  options.report.write([&] { return tuning_page(result, apply); });
  if (json) {
    Json object = tuning_json({result});
    object["results"][0]["run_command"] = name_json(apply);
    return print_json(object);
  }
  print("\n" + tuning_text(result));
  if (!result.finished) print("--max-time ended the tuning early. Add --resume to continue it.\n");
  if (result.best != result.default_setting && !result.kept_earlier_best && !apply.empty())
    print(fmt::format("\nTo use it:\n  {}\n", printable(apply)));
}

}  // namespace

int tune_command(Arguments& arguments) {
  TuneOptions options = parse_tune_options(arguments);
  if (const auto task = Task::current()) {
    options.job.run.output = RunOptions::Output::hidden;
    return options.space.parameters.empty() ? do_knob_task(*task, options.job, options.plan)
                                            : do_trial_task(*task, options.job, options.space, options.kernel_tables);
  }
  if (!options.replay.empty()) {
    replay(options, arguments.json());
  } else if (!options.simulate.empty()) {
    simulate(options, arguments.json());
  } else {
    tune(options, arguments.json());
  }
  return options.report.status();
}

}  // namespace wattune
