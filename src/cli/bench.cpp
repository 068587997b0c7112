#include "bench/bench_tasks.hpp"
#include "cli/bench_options.hpp"
#include "cli/commands.hpp"
#include "cli/report_option.hpp"

namespace wattune {
namespace {

Selection bench_gpus(const BenchOptions& options) {
  if (options.spread && (options.cluster.slurm || options.no_gpu))
    throw bad_input("--spread does not go with --slurm or --no-gpu");
  if (options.cluster.slurm) return {};
  Selection selection = open_gpus(options.gpu);
  if (options.spread && model_of(selection.required().gpus) != selection.gpus[0].name) {
    throw bad_input("--spread needs GPUs of one model, not {}; choose them with --gpu", model_of(selection.gpus));
  }
  return options.no_gpu ? Selection{{}, selection.variables, "--no-gpu was given"} : selection;
}

}  // namespace

int bench_command(Arguments& arguments) {
  BenchOptions options = parse_bench_options(arguments);
  const BenchPlan& plan = options.plan;
  if (const auto task = Task::current()) return do_bench_task(*task, plan, options.hold, !options.no_gpu);
  for (const auto& [path, writer] : options.exports) check_destination(path, {options.axes.study_path});
  options.report.check({options.axes.study_path});

  const Selection selection = bench_gpus(options);
  const std::string device = options.cluster.slurm ? "Slurm"
                             : options.spread      ? model_of(selection.gpus)
                                                   : device_name_of(selection.gpus);
  BenchStudy study(plan, device, options.resume || plan.retry_failed);
  if (options.cluster.slurm || options.spread) {
    run_bench_in_tasks(plan, study, options.cluster, selection.gpus);
  } else {
    run_bench_here(plan, study, selection, options.hold);
  }

  bool all_ok = true;
  const BenchSource source = [&](std::size_t point) {
    std::vector<BenchResult> results = study.results_at(point);
    all_ok = all_ok && std::ranges::all_of(results, &BenchResult::ok);
    return results;
  };
  options.exports.emplace_back("-", arguments.json() ? write_bench_json : write_bench_text);
  for (const auto& [path, write] : options.exports) {
    OutputFile file(path);
    write(file, plan, source);
    file.commit();
  }
  options.report.write([&] { return bench_page(plan, source, device); });
  return all_ok ? options.report.status() : static_cast<int>(Fault::work_failed);
}

}  // namespace wattune
