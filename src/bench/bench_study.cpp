#include "bench/bench_study.hpp"

#include <algorithm>
#include <filesystem>

#include "base/json.hpp"
#include "base/log.hpp"
#include "bench/bench_point.hpp"
#include "text/progress.hpp"

namespace wattune {

std::string bench_key(const BenchPlan& plan, const std::string& device) {
  Words workloads;
  for (std::size_t i = 0; i < plan.commands.size(); ++i) workloads.push_back(plan.workload(i));
  return json_text({"bench", std::filesystem::current_path(), device, workloads, plan.shell, plan.points.size(),
                    digest_of(plan.points.parameters()), digest_of(plan.knobs.parameters()), plan.run.key()});
}

std::string cell_role(std::size_t point, std::size_t cell) { return fmt::format("{}/{}", point, cell); }

BenchStudy::BenchStudy(const BenchPlan& plan, const std::string& device, bool resume)
    : plan_(plan), study_(store_.open_study(bench_key(plan, device), resume)) {
  if (plan.threads.empty()) return;
  const auto& threads = plan.points.parameters()[plan.points.position_of(plan.threads)].values;
  fewest_threads_ = std::ranges::min_element(threads) - threads.begin();
}

PointRuns BenchStudy::runs_at(std::size_t point) const {
  PointRuns runs(plan_.cells());
  const std::string prefix = fmt::format("{}/", point);
  const auto keep = [&](const std::string& role, Measurement run) {
    if (!is_a_result(run)) return;
    forget_other_boards(runs, uuids_in(run));
    runs.at(std::stoul(role.substr(prefix.size()))).push_back(std::move(run));
  };
  store_.for_each_in(study_, keep, prefix);
  return runs;
}

PointRuns BenchStudy::runs_to_continue(std::size_t point) const {
  PointRuns runs = runs_at(point);
  for (auto& cell : runs) std::erase_if(cell, [&](const Measurement& run) { return plan_.retry_failed && !run.ok(); });
  return runs;
}

void BenchStudy::add(std::size_t point, std::size_t cell, const Measurement& run) {
  store_.add(run, &study_, cell_role(point, cell));
}

std::vector<BenchResult> BenchStudy::summaries_at(std::size_t point) const {
  std::vector<BenchResult> results;
  for (const auto& runs : runs_at(point)) {
    const std::size_t cell = results.size();
    BenchResult& result = results.emplace_back(summarise_runs(runs));
    result.command = plan_.workload(plan_.command_of(cell));
    if (runs.empty()) result.setting = plan_.setting_of(point, cell);
    if (result.ok() && result.runs < plan_.rule.least_runs) result.status = Status::interrupted;
  }
  return results;
}

std::vector<BenchResult> BenchStudy::results_at(std::size_t point) const {
  std::vector<BenchResult> results = summaries_at(point);
  const std::size_t highest = std::ranges::max_element(results, {}, &BenchResult::setting) - results.begin();
  for (std::size_t cell = 0; cell < results.size(); ++cell) {
    BenchResult& result = results[cell];
    const BenchResult& first_command = results[cell - plan_.command_of(cell)];
    result.speedup = compare(first_command, result, &BenchResult::time_s);
    result.energy_ratio = compare(result, first_command, &BenchResult::energy_j);
    if (plan_.knobs.size() == 1) continue;
    const BenchResult& top = results[highest + plan_.command_of(cell)];
    result.knob_time_ratio = compare(result, top, &BenchResult::time_s);
    result.knob_energy_ratio = compare(result, top, &BenchResult::energy_j);
  }
  if (!plan_.threads.empty()) add_efficiency(point, results);
  return results;
}

void BenchStudy::add_efficiency(std::size_t point, std::vector<BenchResult>& results) const {
  const std::size_t base_point =
      plan_.points.with_value(point, plan_.points.position_of(plan_.threads), fewest_threads_);
  const auto threads_at = [&](std::size_t at) { return number_in(plan_.points.at(at), plan_.threads).value(); };
  const double scale = plan_.weak_scaling ? 1 : threads_at(base_point) / threads_at(point);
  const std::vector<BenchResult> base = summaries_at(base_point);
  for (std::size_t cell = 0; cell < results.size(); ++cell) {
    results[cell].efficiency =
        compare(point == base_point ? results[cell] : base[cell], results[cell], &BenchResult::time_s, scale);
  }
}

void run_bench_here(const BenchPlan& plan, BenchStudy& study, const Selection& selection, const HoldOptions& hold) {
  PointRunner runner(plan, selection, hold);
  Progress progress(plan.points.size());
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    PointRuns runs = study.runs_to_continue(point);
    if (open_cells(plan, runs).empty()) {
      progress.skip();
      continue;
    }
    progress.begin(to_text(plan.points.at(point)));
    double taken = 0;
    runner.run(point, std::move(runs), [&](std::size_t cell, const Measurement& run) {
      study.add(point, cell, run);
      if (!run.ok() && run.status != Status::interrupted) progress.report_failure(run);
      const auto expected = static_cast<double>(plan.cells() * plan.rule.least_runs);
      ++taken;
      progress.advance_to(taken / std::max(expected, taken + 1));
    });
    progress.finish();
  }
  runner.release();
}

}  // namespace wattune
