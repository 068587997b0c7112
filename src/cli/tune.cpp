#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/shared_options.hpp"
#include "core/json.hpp"
#include "report/tuning_report.hpp"
#include "workflow/live_tuning.hpp"
#include "workflow/replay.hpp"
#include "workflow/tuning_loop.hpp"

namespace wattune {
namespace {

constexpr const char* kLiveSection = "For a command";
constexpr const char* kReplaySection = "For a recording";

struct TuneOptions {
  TuningPlan plan;
  LiveJob job;
  std::string gpu, name, replay, workload, simulate;
  Words priors;
  Setting default_setting;
  bool quiet = false;
};

void declare(Arguments& arguments, TuneOptions& options) {
  add_goal_options(arguments, options.plan.goal);
  arguments.count("--budget", options.plan.budget, 1, "The most settings to try, the default included (default: 6)");
  arguments.count("--seed", options.plan.seed, 0, "The same seed and measurements give the same search");
  arguments.repeatable("--prior", "FILE|store|none",
                       "Other workloads that guide the search (default: store; none in a replay)",
                       [&](const std::string& text) { options.priors.push_back(text); });
  arguments.text("--simulate", "JOB", options.simulate, "Tune stencil, gemm or training on a simulated GPU");

  arguments.section(kLiveSection);
  add_gpu_option(arguments, options.gpu);
  add_name_option(arguments, options.name);
  arguments.option("--knobs", "LIST", "Any of core_mhz,mem_mhz,power_limit_w (default: the clocks)",
                   [&](const std::string& text) {
                     for (const std::string_view knob : split(text, ',')) {
                       options.job.knobs.push_back(lowercase(trim(knob)));
                       if (!is_knob(options.job.knobs.back()))
                         throw bad_input("'{}' is not core_mhz, mem_mhz or power_limit_w", excerpt(knob));
                     }
                   });
  add_prepare_option(arguments, options.job.run);
  add_timing_options(arguments, options.job.run);
  arguments.duration("--max-time", options.plan.max_time_s, "Stop tuning after this long");
  arguments.flag("--resume", options.job.resume, "Continue the last tuning of this job with these options");
  arguments.flag("--cut-short", options.plan.cut_short, "End a run that is already far past the slowdown limit");
  arguments.flag("-q,--quiet", options.quiet, "Hide the command's output unless it fails");
  add_heat_options(arguments, options.job.run.heat);
  add_hold_options(arguments, options.job.hold);

  arguments.section(kReplaySection);
  arguments.text("--replay", "FILE", options.replay, "Take measurements from this file, not from a GPU");
  arguments.text("--workload", "NAME", options.workload, "Replay only this workload");
  arguments.option("--default", "SETTING", "The recording's default (default: the highest of each knob)",
                   [&](const std::string& text) { options.default_setting = parse_setting(text); });
}

void replay(const TuneOptions& options, bool json) {
  const Goal& goal = options.plan.goal;
  auto recordings = recordings_to_replay(options.replay, options.workload, options.default_setting, goal);
  const std::vector<TuningResult> results = replay_tunings(recordings, options.plan);
  const auto summaries = summarise_replay(std::move(recordings), results, goal);
  if (!json) return print(replay_text(results, summaries, goal));
  Json result = tuning_json(results, goal);
  result["summary"] = replay_summary_json(summaries);
  print_json(result);
}

void simulate(const TuneOptions& options, bool json) {
  const TuningResult result = simulate_tuning(options.simulate, options.plan);
  json ? print_json(tuning_json({result}, options.plan.goal)) : print("\n" + tuning_text(result, options.plan.goal));
}

void tune(TuneOptions& options, const Words& command, bool json) {
  LiveJob& job = options.job;
  job.key = job_key(options.name, command);
  job.selection = open_gpus(options.gpu);
  if (json) job.run.output = RunOptions::Output::on_stderr;
  if (options.quiet) job.run.output = RunOptions::Output::hidden;
  const TuningResult result = tune_live(job, options.plan);
  const std::string apply = command_line_for("run", job.key, options.gpu, job.hold);
  if (json) {
    Json object = tuning_json({result}, options.plan.goal);
    object["results"][0]["run_command"] = apply;
    return print_json(object);
  }
  print("\n" + tuning_text(result, options.plan.goal));
  if (!result.finished) print("--max-time ended the tuning early. Add --resume to continue it.\n");
  if (result.best != result.default_setting) print(fmt::format("\nTo use it:\n  {}\n", printable(apply)));
}

}  // namespace

int tune_command(Arguments& arguments) {
  TuneOptions options;
  declare(arguments, options);
  const Words command = arguments.parse_with_command(false);
  const std::array sources{!command.empty(), !options.replay.empty(), !options.simulate.empty()};
  if (std::count(sources.begin(), sources.end(), true) != 1) {
    throw bad_input("give one thing to tune: a command after --, --replay FILE or --simulate JOB");
  }
  if (command.empty()) arguments.refuse_section(kLiveSection, "applies only when a command is tuned");
  if (options.replay.empty()) arguments.refuse_section(kReplaySection, "applies only with --replay");
  options.plan.prior = parse_prior_sources(options.priors, !command.empty());
  if (!options.simulate.empty() && (options.plan.prior.store || !options.plan.prior.files.empty())) {
    throw bad_input("--prior does not apply to --simulate");
  }

  if (!command.empty()) tune(options, command, arguments.json());
  if (!options.replay.empty()) replay(options, arguments.json());
  if (!options.simulate.empty()) simulate(options, arguments.json());
  return 0;
}

}  // namespace wattune
