#include "bench/bench_tasks.hpp"

#include "base/log.hpp"
#include "bench/bench_point.hpp"
#include "os/host.hpp"
#include "text/progress.hpp"

namespace wattune {
namespace {

constexpr std::size_t kUsualBenchTasks = 200;

void record_losses(const std::vector<LostTask>& lost, const BenchPlan& plan, BenchStudy& study) {
  for (const auto& [input, cause] : lost) {
    warn("{}", cause.what());
    for (const std::size_t point : input.at("points")) {
      const std::vector<std::size_t> open = open_cells(plan, study.runs_to_continue(point));
      if (open.empty()) continue;
      study.add(point, open[0],
                {.workload = plan.workload(plan.command_of(open[0])),
                 .setting = plan.setting_of(point, open[0]),
                 .status = Status::interrupted,
                 .detail = cause.what(),
                 .taken_at = utc_now()});
      break;
    }
  }
}

}  // namespace

void run_bench_in_tasks(const BenchPlan& plan, BenchStudy& study, const ClusterOptions& options,
                        const std::vector<Gpu>& local_gpus) {
  Dispatcher dispatcher(options, bench_key(plan, ""), local_gpus);
  std::optional<Progress> progress;
  const auto merge = [&](const Json& line) {
    if (line.contains("finished") && progress) progress->finish_elsewhere(to_text(plan.points.at(line["finished"])));
    if (!line.contains("run")) return;
    const auto run = line["run"].get<Measurement>();
    study.store().add_unless_there(run, study.study(), line.at("role"));
    if (!run.ok() && progress) progress->report_failure(run);
  };
  record_losses(dispatcher.attach(study.store(), study.study(), merge), plan, study);

  // Points whose scaling is compared go to one task, and so to one board.
  std::vector<std::vector<std::size_t>> points_of(
      std::min(plan.points.size(), dispatcher.most_tasks(kUsualBenchTasks)));
  std::map<std::size_t, std::size_t> task_of_series;
  std::size_t open = 0, series = 0;
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    if (open_cells(plan, study.runs_to_continue(point)).empty()) continue;
    ++open;
    if (plan.threads.empty()) task_of_series.clear();
    const std::size_t first =
        plan.threads.empty() ? point : plan.points.with_value(point, plan.points.position_of(plan.threads), 0);
    if (!task_of_series.contains(first)) task_of_series[first] = series++ % points_of.size();
    points_of[task_of_series[first]].push_back(point);
  }
  if (open == 0) return;
  const auto input_of = [&](std::size_t task) {
    Json input{{"points", points_of[task]}, {"earlier", Json::array()}};
    for (const std::size_t point : points_of[task]) {
      const PointRuns runs = study.runs_to_continue(point);
      for (std::size_t cell = 0; cell < runs.size(); ++cell) {
        for (const Measurement& run : runs[cell])
          input["earlier"].push_back({{"role", cell_role(point, cell)}, {"run", run}});
      }
    }
    return input;
  };
  progress.emplace(open);
  const std::vector<LostTask> lost = dispatcher.run(std::min(series, points_of.size()), input_of, merge);
  progress.reset();
  record_losses(lost, plan, study);
  if (!lost.empty()) note("--resume runs what is missing.");
}

int do_bench_task(const Task& task, const BenchPlan& plan, const HoldOptions& hold, bool reads_gpus) {
  return task.carry_out(bench_key(plan, ""), [&] {
    std::map<std::string, std::vector<Measurement>> earlier;
    for (const Json& lines : {task.input().at("earlier"), Json(task.earlier_lines())}) {
      for (const Json& line : lines) {
        if (line.contains("run") && is_a_result(line["run"].get<Measurement>()))
          earlier[line["role"]].push_back(line["run"]);
      }
    }
    PointRunner runner(plan, reads_gpus ? task_gpus(task) : Selection{}, task_hold_options(task, hold));
    for (const std::size_t point : task.input().at("points")) {
      PointRuns runs(plan.cells());
      for (std::size_t cell = 0; cell < runs.size(); ++cell) {
        if (auto entry = earlier.extract(cell_role(point, cell))) runs[cell] = std::move(entry.mapped());
      }
      runner.run(point, std::move(runs),
                 [&](std::size_t cell, const Measurement& run) { task.write_run(cell_role(point, cell), run); });
      task.write({{"finished", point}});
    }
    runner.release();
  });
}

}  // namespace wattune
