#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "cli/tune_options.hpp"
#include "report/tuning_report.hpp"
#include "workflow/replay.hpp"
#include "workflow/tuning_loop.hpp"

namespace wattune {
namespace {

void replay(TuneOptions& options, bool json) {
  auto recordings =
      recordings_to_replay(options.replay, options.workload, options.space.default_setting, options.plan.goal);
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

void tune(TuneOptions& options, bool json) {
  LiveJob& job = options.job;
  job.selection = open_gpus(options.gpu);
  if (json) job.run.output = RunOptions::Output::on_stderr;
  if (options.quiet) job.run.output = RunOptions::Output::hidden;
  const TuningResult result = options.space.parameters.empty()
                                  ? tune_live(job, options.plan)
                                  : tune_space_live(job, options.space, options.kernel_tables, options.plan);
  const std::string apply = job.key.command.empty() ? "" : command_line_for("run", job.key, options.gpu, job.hold);
  options.report.write([&] { return tuning_page(result, apply); });
  if (json) {
    Json object = tuning_json({result});
    object["results"][0]["run_command"] = name_json(apply);
    return print_json(object);
  }
  print("\n" + tuning_text(result));
  if (!result.finished) print("--max-time ended the tuning early. Add --resume to continue it.\n");
  if (result.best != result.default_setting && !apply.empty())
    print(fmt::format("\nTo use it:\n  {}\n", printable(apply)));
}

}  // namespace

int tune_command(Arguments& arguments) {
  TuneOptions options = parse_tune_options(arguments);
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
