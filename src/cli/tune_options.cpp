#include "cli/tune_options.hpp"

#include "cli/column_option.hpp"
#include "cli/commands.hpp"
#include "cli/shared_options.hpp"
#include "cli/study_keys.hpp"
#include "kernel/kernel_study.hpp"
#include "space/space_file.hpp"

namespace wattune {
namespace {

constexpr const char* kRunSection = "Running the job";
constexpr const char* kParameterSection = "Tuning a program's or kernel's parameters";
constexpr const char* kGpuSection = "The GPU";
constexpr const char* kReplaySection = "Replaying a recorded sweep";

// What is needed only until the options are settled.
struct TuneWords {
  ParameterOptions axes;
  Words priors;
  std::string name, space_path;
};

void declare_search(Arguments& arguments, TuneOptions& options, TuneWords& words) {
  options.report.declare(arguments);
  add_column_option(arguments, options.columns);
  arguments.text("--simulate", "JOB", options.simulate,
                 "Try it with no GPU, on a simulated job: stencil, gemm or training");
  arguments.section("The goal and the search");
  add_goal_options(arguments, options.plan.goal);
  arguments.count("--budget", options.plan.budget, 1,
                  "The most settings to try (default: 6 for clocks, 50 for a program's parameters)");
  arguments.count("--seed", options.plan.seed, 0, "The seed for the search's random choices");
  arguments.repeatable("--prior", "FILE|store|none",
                       "Earlier results that guide the search (default: store, or none with --replay)",
                       [&](const std::string& text) { words.priors.push_back(text); });
  arguments.option("--strategy", "NAME", "How to search a program's parameters: guided (default), random or exhaustive",
                   [&](const std::string& text) { options.plan.strategy = kStrategyNames.parse(text); });
  arguments.option("--default", "SETTING",
                   "The setting to compare with, for parameters or --replay (default: the highest clocks)",
                   [&](const std::string& text) { options.space.default_setting = parse_setting(text); });
}

void declare_live(Arguments& arguments, TuneOptions& options, TuneWords& words) {
  arguments.section(kRunSection);
  add_name_option(arguments, words.name);
  add_prepare_option(arguments, options.job.run);
  add_timing_options(arguments, options.job.run);
  arguments.duration("--max-time", options.plan.max_time_s, "Stop tuning after this long, such as 30min");
  arguments.flag("--resume", options.job.resume, "Continue a tuning of this job that was stopped early");
  arguments.flag("--cut-short", options.plan.cut_short, "End a run as soon as it is far past the slowdown limit");
  arguments.flag("-q,--quiet", options.quiet, "Hide the command's output unless it fails");

  arguments.section(kParameterSection);
  words.axes.declare(arguments);
  arguments.text("--space", "FILE", words.space_path, "Take parameters and constraints from this T1 or TOML file");
  arguments.repeatable("--constraint", "PYTHON", "Try only settings that meet this condition, such as 'x * y <= 1024'",
                       [&](const std::string& text) { options.space.constraints.push_back(text); });

  arguments.section(kGpuSection);
  add_gpu_option(arguments, options.gpu);
  arguments.option("--knobs", "LIST", "What to tune: any of core_mhz,mem_mhz,power_limit_w (default: the clocks)",
                   [&](const std::string& text) {
                     for (const std::string_view knob : split(text, ',')) {
                       if (!is_knob(options.job.knobs.emplace_back(lowercase(trim(knob)))))
                         throw bad_input("'{}' is not core_mhz, mem_mhz or power_limit_w", excerpt(knob));
                     }
                   });
  add_heat_options(arguments, options.job.run.heat);
  add_hold_options(arguments, options.job.hold);
}

void declare_tune(Arguments& arguments, TuneOptions& options, TuneWords& words) {
  declare_search(arguments, options, words);
  declare_live(arguments, options, words);
  add_cluster_options(arguments, options.cluster);
  arguments.section(kReplaySection);
  arguments.text("--replay", "FILE", options.replay, "Take the measurements from this sweep, and use no GPU");
  arguments.text("--workload", "NAME", options.workload, "Replay only this workload");
}

void read_tune_files(Arguments& arguments, TuneOptions& options, TuneWords& words, Words& command) {
  if (!words.axes.study_path.empty()) {
    Fields study = read_study_file(words.axes.study_path, study_options());
    options.kernel_tables = kernel_tables_in(study, words.axes.study_path);
    if (const auto line = study.get<std::string>("command"); line && command.empty())
      command = CommandTemplate::from_line(*line).words;
    std::ranges::move(study.get<Words>("constraints").value_or(Words{}), std::back_inserter(options.space.constraints));
    words.axes.take_from(study, arguments);
  }
  if (words.space_path.empty()) return;
  SpaceDescription file = read_space_file(words.space_path, study_options());
  words.axes.add_missing(std::move(file.parameters));
  std::ranges::move(file.constraints, std::back_inserter(options.space.constraints));
}

void refuse_misplaced(const Arguments& arguments, const TuneOptions& options, const Words& command) {
  const bool is_kernel = !options.kernel_tables.is_null(), is_live = is_kernel || !command.empty();
  const std::array sources{!command.empty(), is_kernel, !options.replay.empty(), !options.simulate.empty()};
  if (std::ranges::count(sources, true) != 1) {
    throw bad_input(
        "give one thing to tune: a command after --, a kernel's --study FILE, --replay FILE or --simulate JOB");
  }
  for (const char* section : {kRunSection, kParameterSection, kGpuSection}) {
    if (!is_live) arguments.refuse_section(section, "applies only when a command is tuned");
  }
  if (options.replay.empty()) arguments.refuse_section(kReplaySection, "applies only with --replay");
  const auto refuse = [&](std::initializer_list<const char*> names, const char* because) {
    for (const char* name : names) {
      if (arguments.given(name)) throw bad_input("{} {}", name, because);
    }
  };
  if (!options.simulate.empty()) refuse({"--prior", "--default", "--strategy"}, "does not apply to --simulate");
  check_cluster_options(arguments, options.cluster);
  if (!is_live) return refuse({"--slurm"}, "applies only when a command or a kernel is tuned");
  if (is_kernel && options.space.parameters.empty()) throw bad_input("a kernel's study needs [parameters]");
  if (options.space.parameters.empty())
    refuse({"--default", "--strategy", "--constraint"}, "applies only with parameters, or with --replay");
  if (!options.space.parameters.empty())
    refuse({"--knobs", "--cut-short"},
           "does not go with parameters; list a knob's values, as in --param core_mhz=900..1410:90");
  if (is_kernel) refuse({"--time-regex", "--env", "--name"}, "does not apply to a kernel");
}

}  // namespace

Words tune_option_names() {
  TuneOptions unused;
  TuneWords words;
  Arguments arguments(commands().front(), {});
  declare_tune(arguments, unused, words);
  return arguments.names();
}

TuneOptions parse_tune_options(Arguments& arguments) {
  TuneOptions options;
  TuneWords words;
  declare_tune(arguments, options, words);
  Words command = arguments.parse_with_command(false);
  read_tune_files(arguments, options, words, command);

  if (!command.empty()) words.axes.apply_to(options.job.run, {{command}});
  options.space.parameters = std::move(words.axes.parameters);
  refuse_misplaced(arguments, options, command);
  options.job.run.ends_leftovers = true;
  options.job.key = job_key(words.name, command);
  options.plan.prior = parse_prior_sources(words.priors, options.replay.empty() && options.simulate.empty());
  options.plan.prior.columns = options.columns;
  options.report.check({options.replay, words.axes.study_path, words.space_path});
  options.report.check(options.plan.prior.files);
  options.plan.objective_is_given = arguments.given("--objective");
  options.plan.limit_is_given = arguments.given("--max-slowdown");
  return options;
}

}  // namespace wattune
