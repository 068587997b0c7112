#include "bench/bench_point.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "control/limits.hpp"
#include "os/interrupt.hpp"

namespace wattune {
namespace {

std::vector<double> good_times(const std::vector<Measurement>& runs) {
  std::vector<double> times;
  for (const Measurement& run : runs) {
    if (run.ok()) times.push_back(run.time_s.value());
  }
  return times;
}

void check_output(Measurement& run, const PointRuns& earlier) {
  if (!run.ok() || !run.counters.contains(kOutputDigest)) return;
  for (const auto& runs : earlier) {
    const auto reference = std::ranges::find_if(runs, &Measurement::ok);
    if (reference == runs.end()) continue;
    if (reference->counters.at(kOutputDigest) == run.counters.at(kOutputDigest)) return;
    run.status = Status::wrong_result;
    run.detail = fmt::format("its output differs from that of the first run of '{}'", reference->workload);
    return;
  }
}

}  // namespace

std::vector<std::size_t> open_cells(const BenchPlan& plan, const PointRuns& runs) {
  std::vector<std::size_t> open;
  std::size_t fewest_runs = plan.rule.most_runs;
  bool all_met = true;
  for (std::size_t cell = 0; cell < runs.size(); ++cell) {
    if (!runs[cell].empty() && !runs[cell].back().ok()) continue;
    const std::vector<double> times = good_times(runs[cell]);
    all_met = all_met && plan.rule.is_met(times);
    // After an interruption, those that missed their turn catch up first.
    if (times.size() < fewest_runs) open.clear();
    fewest_runs = std::min(fewest_runs, times.size());
    if (times.size() == fewest_runs) open.push_back(cell);
  }
  if (all_met) open.clear();
  // Back and forth, so that a steady drift falls on all alike.
  if (fewest_runs % 2 == 1) std::ranges::reverse(open);
  return open;
}

std::vector<std::string> uuids_in(const Measurement& run) {
  std::vector<std::string> uuids;
  for (const GpuReading& gpu : run.gpus) uuids.push_back(gpu.uuid);
  return uuids;
}

void forget_other_boards(PointRuns& runs, const std::vector<std::string>& uuids) {
  const auto is_elsewhere = [&](const auto& cell) {
    return !cell.empty() && !cell.back().gpus.empty() && uuids_in(cell.back()) != uuids;
  };
  if (!uuids.empty() && std::ranges::any_of(runs, is_elsewhere)) runs.assign(runs.size(), {});
}

PointRunner::PointRunner(const BenchPlan& plan, const Selection& selection, const HoldOptions& hold)
    : plan_(plan),
      setup_{.meter = std::make_unique<Meter>(selection.gpus),
             .heater = heater_for(selection, plan.run.heat),
             .variables = selection.variables} {
  catch_interrupts();
  supported_knobs_.resize(plan.knobs.size());
  if (plan.knobs.parameters().empty()) return;
  for (std::size_t i = 0; i < plan.knobs.size(); ++i) {
    const Setting wanted = plan.knobs.at(i);
    supported_knobs_[i] = supported_setting(selection.required().gpus, wanted);
    if (supported_knobs_[i] != wanted)
      note("Using {} for {}, the nearest that the GPU supports.", to_text(supported_knobs_[i]), to_text(wanted));
  }
  setup_.hold = std::make_unique<GpuHold>(selection, hold);
  setup_.hold->survey(knobs_in(supported_knobs_.front()), [&] {
    CommandRunner(setup_, plan.workload(0), plan.command(0), plan.run).run({plan.points.at(0)});
  });
  const Setting ceiling = setup_.hold->status().ceiling;
  for (const Setting& setting : supported_knobs_) supported_setting(setup_.hold->gpus(), setting, ceiling);
}

void PointRunner::run(std::size_t point, PointRuns runs, const RunSink& on_run) {
  if (!open_cells(plan_, runs).empty()) forget_other_boards(runs, uuids_of(setup_.meter->gpus()));
  std::vector<std::size_t> warmups_left(runs.size(), plan_.warmup);
  for (std::vector<std::size_t> open; !(open = open_cells(plan_, runs)).empty();) {
    const bool warming = std::ranges::any_of(open, [&](std::size_t cell) { return warmups_left[cell] > 0; });
    for (const std::size_t cell : open) {
      if (warming && warmups_left[cell] == 0) continue;
      Measurement run = run_cell(point, cell);
      if (warming) --warmups_left[cell];
      if (warming && run.ok()) continue;
      check_output(run, runs);
      on_run(cell, run);
      throw_if_interrupted();
      if (run.status == Status::device_lost) throw device_error("{}", run.detail);
      if (run.status == Status::interrupted) throw work_failed("{}; --resume continues", run.detail);
      runs[cell].push_back(std::move(run));
    }
  }
}

Measurement PointRunner::run_cell(std::size_t point, std::size_t cell) {
  Setting setting = supported_knobs_[cell / plan_.commands.size()];
  setting.merge(plan_.points.at(point));
  const std::size_t command = plan_.command_of(cell);
  return CommandRunner(setup_, plan_.workload(command), plan_.command(command), plan_.run).run({setting});
}

void PointRunner::release() {
  if (setup_.hold) setup_.hold->release();
}

}  // namespace wattune
