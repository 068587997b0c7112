#include "cli/bench_options.hpp"

#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/study_keys.hpp"

namespace wattune {
namespace {

constexpr std::size_t kMostCells = 10'000;

void declare_bench(Arguments& arguments, BenchOptions& options) {
  BenchPlan& plan = options.plan;
  options.axes.declare(arguments);
  arguments.flag("--shell", plan.shell,
                 "Run the commands through /bin/sh. Parameter values are never read as shell code");
  add_prepare_option(arguments, plan.run);
  add_timing_options(arguments, plan.run);
  arguments.flag("--check-output", plan.run.digest_output,
                 "Fail a command if its standard output differs from that of the first command");
  arguments.text("--scaling", "NAME", plan.threads, "Report strong scaling efficiency over this parameter");
  arguments.option("--weak-scaling", "NAME,SIZE", "Report weak scaling, with these two parameters growing together",
                   [&](const std::string& text) {
                     for (const std::string_view name : split(text, ',')) options.in_step.emplace_back(trim(name));
                   });

  arguments.section("The number of runs");
  arguments.count("--runs", options.runs, 1,
                  "Run each command exactly this many times (default: until the mean is precise)");
  arguments.option("--precision", "SHARE", "Run until the mean's 95% confidence interval is this narrow (default: 2%)",
                   [&](const std::string& text) { plan.rule.precision = parse_fraction(text); });
  arguments.count("--min-runs", options.least_runs, 2, "The fewest runs (default: 5)");
  arguments.count("--max-runs", options.most_runs, 2, "The most runs (default: 30)");
  arguments.count("--warmup", plan.warmup, 0, "Warm-up runs of each command, which do not count (default: 1)");
  arguments.flag("--resume", options.resume, "Continue the last benchmark of these commands and values");
  arguments.flag("--retry-failed", plan.retry_failed, "Resume, and run again what failed");

  arguments.section("The GPU");
  add_gpu_option(arguments, options.gpu);
  arguments.flag("--no-gpu", options.no_gpu, "Measure time only, which is quicker for short commands");
  arguments.flag("--spread", options.spread, "Use all GPUs at once, with one run on each");
  add_heat_options(arguments, plan.run.heat);
  add_hold_options(arguments, options.hold);

  add_cluster_options(arguments, options.cluster);

  arguments.section("Files to write");
  options.report.declare(arguments);
  for (const auto& [format, writer, help] :
       {std::tuple{"csv", &write_bench_csv, "Write a CSV with one row for each command and setting"},
        {"wide-csv", write_bench_wide_csv,
         "Write a CSV of mean times, with a column for each value of the first parameter"},
        {"json", write_bench_json, "Write what --json prints"},
        {"markdown", write_bench_markdown, "Write the table as Markdown"}}) {
    arguments.option(
        fmt::format("--export-{}", format), "FILE", help,
        [&options, write = writer](const std::string& path) { options.exports.emplace_back(path, write); });
  }
}

void settle_runs(BenchOptions& options) {
  StoppingRule& rule = options.plan.rule;
  if (options.runs && (options.least_runs || options.most_runs))
    throw bad_input("--runs leaves no room for --min-runs or --max-runs");
  if (options.runs) options.least_runs = options.most_runs = options.runs;
  rule.least_runs = options.least_runs.value_or(std::min(rule.least_runs, options.most_runs.value_or(SIZE_MAX)));
  rule.most_runs = options.most_runs.value_or(std::max(rule.most_runs, rule.least_runs));
  if (rule.least_runs > rule.most_runs) throw bad_input("--min-runs is above --max-runs");
}

void settle_grid(BenchOptions& options) {
  BenchPlan& plan = options.plan;
  std::vector<CommandTemplate> commands;
  for (std::size_t i = 0; i < plan.commands.size(); ++i) commands.push_back(plan.command(i));
  options.axes.apply_to(plan.run, commands);
  std::vector<Parameter> knobs, others;
  for (Parameter& parameter : options.axes.parameters)
    (is_knob(parameter.name) ? knobs : others).push_back(std::move(parameter));
  plan.points = ParameterGrid(std::move(others), options.in_step);
  plan.knobs = ParameterGrid(std::move(knobs));
  if (plan.cells() > kMostCells) throw bad_input("commands times knob settings pass the limit of {}", kMostCells);

  plan.weak_scaling = !options.in_step.empty();
  if (plan.weak_scaling && !plan.threads.empty()) throw bad_input("give --scaling or --weak-scaling, not both");
  if (plan.weak_scaling) plan.threads = options.in_step.front();
  if (plan.threads.empty()) return;
  for (const Value& value : plan.points.parameters()[plan.points.position_of(plan.threads)].values) {
    const double* count = std::get_if<double>(&value);
    if (count == nullptr || *count <= 0)
      throw bad_input("scaling needs counts above 0, and {} has '{}'", plan.threads, excerpt(to_text(value)));
  }
}

}  // namespace

Words bench_option_names() {
  BenchOptions unused;
  Arguments arguments(commands().front(), {});
  declare_bench(arguments, unused);
  return arguments.names();
}

BenchOptions parse_bench_options(Arguments& arguments) {
  BenchOptions options;
  BenchPlan& plan = options.plan;
  declare_bench(arguments, options);
  plan.commands = arguments.parse_with_operands("a command", 0);
  if (!options.axes.study_path.empty()) {
    Fields study = read_study_file(options.axes.study_path, study_options());
    const auto commands = study.get<Words>("commands");
    if (plan.commands.empty()) plan.commands = commands.value_or(Words{});
    options.axes.take_from(study, arguments);
  }
  if (plan.commands.empty()) throw bad_input("a command is missing, as in: wattune bench --param n=1,2 'sleep {{n}}'");
  plan.run.output = RunOptions::Output::hidden;
  plan.run.failures_are_results = true;
  settle_runs(options);
  settle_grid(options);
  check_cluster_options(arguments, options.cluster);
  return options;
}

}  // namespace wattune
