#include "rerun/cluster/knob_task.hpp"

#include "os/host.hpp"
#include "rerun/cluster/board_studies.hpp"
#include "rerun/run_driver.hpp"
#include "rerun/stored_best.hpp"
#include "tune/verdict_json.hpp"

namespace wattune {
namespace {

template <class Result, class Visit>
void visit_answer(Result& result, Visit visit) {
  visit("device", result.device);
  visit("workload", result.workload);
  visit("default", result.default_setting);
  visit("best", result.best);
  visit("runs", result.runs);
  visit("total_runs", result.total_runs);
  visit("energy_saving", result.energy_saving);
  visit("energy_saving_error", result.energy_saving_error);
  visit("slowdown", result.slowdown);
  visit("slowdown_error", result.slowdown_error);
  visit("confirming_pairs", result.confirming_pairs);
  visit("finished", result.finished);
  visit("saving_interval", result.saving_interval);
  visit("slowdown_interval", result.slowdown_interval);
  visit("whole_run_saving", result.whole_run_saving);
  visit("break_even_host_w", result.break_even_host_w);
  visit("rejected", result.rejected);
  visit("inconclusive", result.inconclusive);
}

// Gives the task's own store what was measured on this board before a requeue or a resume. False if nothing was.
bool recall_board(const Task& task, const std::string& board, Store& own) {
  auto lines = task.input().at("earlier").get<std::vector<Json>>();
  lines.insert(lines.end(), task.earlier_lines().begin(), task.earlier_lines().end());
  std::optional<Study> study;
  for (const Json& line : lines) {
    if (line.value("board", "") != board) continue;
    if (!study) study = own.begin_study(board, line.at("state"));
    own.add(line.at("run"), &*study, line.at("role"));
  }
  return study.has_value();
}

}  // namespace

TuningResult tune_knobs_on_slurm(const LiveJob& job, const TuningPlan& plan, const ClusterOptions& options) {
  if (!options.asks_for_gpu()) throw bad_input("tuning clocks needs a GPU; ask for one, as in --sbatch=--gpus=1");
  const std::string key = knob_tuning_key(job, plan);
  Dispatcher dispatcher(options, key);
  Store store;
  const Study study = store.open_study(key, job.resume);
  BoardStudies boards(store, study.state);
  std::optional<TuningResult> result;
  std::size_t runs = 0;
  const auto merge = [&](const Json& line) {
    if (line.contains("run")) {
      boards.add(line);
      show_run(++runs, kPhaseNames.parse(line["role"].get<std::string>()), line["run"]);
      return;
    }
    visit_answer(result.emplace(TuningResult{.goal = plan.goal}),
                 [&](const char* name, auto& value) { read_field(line, name, value); });
    for (const Json& best : line.at("bests")) keep_best(store, best, *result);
  };
  dispatcher.attach(store, study, merge);
  if (result) return *result;
  const std::vector<LostTask> lost = dispatcher.run(
      1,
      [&](std::size_t) {
        return Json{{"earlier", boards.lines()}};
      },
      merge);
  if (result) return *result;
  const Error& cause = lost.at(0).cause;
  store.add(
      {.workload = job.key.workload(), .status = Status::interrupted, .detail = cause.what(), .taken_at = utc_now()},
      &study, "search");
  throw Error(cause);
}

int do_knob_task(const Task& task, LiveJob job, TuningPlan plan) {
  return task.carry_out(knob_tuning_key(job, plan), [&] {
    job.selection = task_gpus(task);
    job.hold = task_hold_options(task, job.hold);
    plan.prior.store = false;
    Store own(kStoreInMemory);
    const std::string board = knob_tuning_key(job, plan);
    bool has_begun = job.resume = recall_board(task, board, own);
    job.on_run = [&](const std::string& role, const Measurement& run) {
      Json line{{"board", board}};
      if (!std::exchange(has_begun, true)) line["state"] = own.latest_study(board).value().state;
      task.write_run(role, run, line);
    };
    const TuningResult result = tune_live(job, plan, own);
    Json line{{"bests", own.bests()}};
    visit_answer(result, [&](const char* name, const auto& value) { line[name] = value; });
    task.write(line);
  });
}

}  // namespace wattune
