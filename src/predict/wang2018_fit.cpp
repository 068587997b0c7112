#include "predict/wang2018_fit.hpp"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/LevenbergMarquardt>
#include <unsupported/Eigen/NumericalDiff>

#include "base/statistics.hpp"

namespace wattune::wang2018 {
namespace {

// The others only scale these, or are too small a share of any round to be seen.
constexpr std::array kFitted{&GpuSpec::a_l,  &GpuSpec::b_l,    &GpuSpec::a_d,    &GpuSpec::b_d,  &GpuSpec::l_l2,
                             &GpuSpec::d_l2, &GpuSpec::l_inst, &GpuSpec::d_inst, &GpuSpec::d_sh, &GpuSpec::d_dp};
constexpr double kLargestLogStep = 4, kCorner = 0.01;
// Keeps a constant that the sweep says nothing about near its start.
constexpr double kPullToStart = 0.002;
constexpr int kMostEvaluations = 600;
constexpr std::size_t kMostFolds = 5;

struct Row {
  Kernel kernel;
  Clocks clocks;
  double time_s = 0;
  std::size_t workload = 0;
  std::optional<double> sm_count;
};

// Instructions over the time they took, against the rate of one SM.
std::optional<double> sm_count_of(const Measurement& run, Clocks clocks) {
  const auto first_of = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (run.counters.contains(name)) return run.counters.at(name);
    }
    return 0.0;
  };
  const double per_cycle = first_of({"ipc", "executed_ipc"}) * first_of({"sm_efficiency", "sm_activity"});
  const double count = first_of({"inst_executed"}) / (per_cycle * run.time_s.value() * clocks.core_mhz * 1e6);
  return count >= 1 && count < 1e4 ? std::optional(count) : std::nullopt;
}

// Round figures for any recent GPU, with the SM count and the DRAM rate read off the rows.
GpuSpec first_guess(std::span<const Row> rows) {
  GpuSpec gpu{.a_l = 80,
              .b_l = 200,
              .l_l2 = 240,
              .d_l2 = 1,
              .l_inst = 6,
              .d_inst = 1,
              .l_sh = 28,
              .d_sh = 1,
              .d_dp = 5,
              .d_tex = 2,
              .warps_max = 64,
              .sm_count = 64,
              .cores_sm = 128,
              .tex_units = 4,
              .occupancy_threshold = 0.3};
  std::vector<double> sm_counts, dram_per_cycle;
  for (const Row& row : rows) {
    if (row.sm_count) sm_counts.push_back(*row.sm_count);
    const double transactions = row.kernel.warps * row.kernel.global * row.kernel.miss_rate;
    dram_per_cycle.push_back(transactions / (row.time_s * row.clocks.mem_mhz * 1e6));
  }
  if (!sm_counts.empty()) gpu.sm_count = std::round(median(sm_counts));
  const double service = std::clamp(gpu.sm_count / quantile(dram_per_cycle, 0.95), 0.1, 100.0);
  gpu.b_d = 0.9 * service;
  gpu.a_d = 0.1 * service * rows.front().clocks.mem_mhz;
  return gpu;
}

struct Problem : Eigen::DenseFunctor<double> {
  Problem(std::span<const Row> fitted_rows, const GpuSpec& first)
      : DenseFunctor(kFitted.size(), static_cast<int>(fitted_rows.size() + kFitted.size())),
        rows(fitted_rows),
        start(first) {}

  std::span<const Row> rows;
  GpuSpec start;

  GpuSpec moved_by(const Eigen::VectorXd& log_steps) const {
    GpuSpec gpu = start;
    const double* step = log_steps.data();
    for (const auto constant : kFitted)
      gpu.*constant *= std::exp(std::clamp(*step++, -kLargestLogStep, kLargestLogStep));
    return gpu;
  }

  // The residuals' squares add up to an absolute error with its corner rounded: some kernels fit no constants, and must
  // not drag the rest.
  int operator()(const Eigen::VectorXd& log_steps, Eigen::VectorXd& residuals) const {
    const GpuSpec gpu = moved_by(log_steps);
    double* residual = residuals.data();
    for (const Row& row : rows) {
      const double error = std::log(estimate(gpu, row.kernel, row.clocks).time_s / row.time_s);
      *residual++ = error / std::sqrt(static_cast<double>(rows.size()) * (std::hypot(error, kCorner) + kCorner));
    }
    residuals.tail(log_steps.size()) = std::sqrt(kPullToStart) * log_steps;
    return 0;
  }
};

GpuSpec fit_constants(std::span<const Row> rows, const std::optional<GpuSpec>& start) {
  Eigen::NumericalDiff<Problem> problem(Problem(rows, start ? *start : first_guess(rows)), 1e-4);
  Eigen::LevenbergMarquardt solver(problem);
  solver.setMaxfev(kMostEvaluations);
  Eigen::VectorXd log_steps = Eigen::VectorXd::Zero(kFitted.size());
  solver.minimize(log_steps);
  if (!log_steps.allFinite()) throw work_failed("the constants could not be fitted");
  return problem.moved_by(log_steps);
}

HeldOutError held_out_error(const std::vector<Row>& rows, const std::vector<Row>& defaults,
                            const std::optional<GpuSpec>& start) {
  const std::size_t folds = std::min(kMostFolds, defaults.size());
  std::vector<double> unscaled, scaled;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    std::vector<Row> seen, unseen;
    for (const Row& row : rows) (row.workload % folds == fold ? unseen : seen).push_back(row);
    const GpuSpec gpu = fit_constants(seen, start);
    for (const Row& row : unseen) {
      unscaled.push_back(std::abs(estimate(gpu, row.kernel, row.clocks).time_s / row.time_s - 1));
      const Row& base = defaults[row.workload];
      if (row.clocks.setting() == base.clocks.setting()) continue;
      const double ratio =
          estimate(gpu, base.kernel, row.clocks).time_s / estimate(gpu, base.kernel, base.clocks).time_s;
      scaled.push_back(std::abs(ratio * base.time_s / row.time_s - 1));
    }
  }
  return {folds, mean(unscaled), mean(scaled)};
}

}  // namespace

FittedSpec fit_spec(const std::vector<Recording>& recordings, const HintsByWorkload& hints,
                    const std::optional<GpuSpec>& start) {
  std::vector<Row> rows, defaults;
  std::set<double> core_mhz, mem_mhz;
  for (const Recording& recording : recordings) {
    const std::size_t workload = defaults.size();
    const auto hinted = hints.find(recording.workload);
    for (const auto& [setting, run] : recording.rows) {
      if (!run.ok()) continue;
      const Clocks clocks{number_in(setting, kCoreMhz).value_or(0), number_in(setting, kMemMhz).value_or(0)};
      if (clocks.core_mhz == 0 || clocks.mem_mhz == 0 || !run.time_s) {
        throw bad_input("{} needs core_mhz, mem_mhz and a time in every row", excerpt(recording.workload));
      }
      rows.push_back({Kernel::of(run, hinted == hints.end() ? Hints{} : hinted->second), clocks, *run.time_s, workload,
                      sm_count_of(run, clocks)});
      if (setting == recording.default_setting) defaults.push_back(rows.back());
      core_mhz.insert(clocks.core_mhz);
      mem_mhz.insert(clocks.mem_mhz);
    }
  }
  if (core_mhz.size() * mem_mhz.size() < 2) throw bad_input("the sweep needs more than one pair of clocks");
  FittedSpec result{fit_constants(rows, start)};
  result.gpu.device = recordings.front().device;
  result.gpu.core_mhz.assign(core_mhz.begin(), core_mhz.end());
  result.gpu.mem_mhz.assign(mem_mhz.begin(), mem_mhz.end());
  result.gpu.default_core_mhz = defaults.front().clocks.core_mhz;
  result.gpu.default_mem_mhz = defaults.front().clocks.mem_mhz;
  if (defaults.size() > 1) result.error = held_out_error(rows, defaults, start);
  return result;
}

}  // namespace wattune::wang2018
